"""A flight with no verdict is never stored, its caller is told why, and `reuse` retries once."""

import json
import os
import shlex
import signal
import sys

import pytest

from harness import INTERFACES, is_running, need, until

# Prints the pids of children that have left its session, its environment, and their parent.
TREE = """
import subprocess, time
apart = subprocess.Popen(["sleep", "600"], start_new_session=True)
unmarked = subprocess.Popen(["/bin/sh", "-c", "trap '' TERM; exec sleep 600"], env={})
orphan = subprocess.check_output("setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True)
print(apart.pid, unmarked.pid, int(orphan), flush=True)
time.sleep(600)
"""


def through(project, way, **options):
    job = shlex.join(project.job())
    if way == "sh":
        return project.task("command", ["sh", "-c", f"{job}; exit $?"], **options)
    if way == "npm":
        project.write("package.json", json.dumps({"scripts": {"check": job}}))
        project.env["npm_config_update_notifier"] = "false"
        project.env["npm_config_cache"] = str(project.folder / "home")
        return project.task("command", [need("npm"), "run", "check"], **options)
    call = project.task(way.removesuffix(" warn"), **options)
    if way == "invoke warn":
        tasks = project.root / "tasks.py"
        tasks.write_text(tasks.read_text().removesuffix(")\n") + ", warn=True)\n")
    return call


@pytest.mark.parametrize("way", [*INTERFACES, "sh", "npm", "invoke warn"])
def test_a_killed_task_is_tried_once_more_and_never_stored(project, way):
    call = through(project, way, reuse=True, reuse_failures=True)
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    os.kill(project.started(1), signal.SIGKILL)
    second = project.started(2)
    for caller in callers:
        until(lambda caller=caller: (caller.out + caller.err).count("a warning") == 2)
    os.kill(second, signal.SIGKILL)
    for caller in callers:
        assert caller.finish().status == {"nox": 1, "make": 2}.get(way, 137)
        assert "check was killed by SIGKILL; trying once more" in caller.err
        assert "check was killed by SIGKILL, so it has no verdict (exit 137)" in caller.err
    project.release()
    after = project.run(call)
    assert (after.how, after.status, project.executions) == ("running", 0, 3)


def test_the_retry_waits_for_other_flights_and_lets_newcomers_pass(project):
    call = project.task("command", reuse=True, lock="db")
    project.hold()
    project.start(project.task("command", project.job("other"), name="other")).says("read one")
    caller = project.start(call)
    os.kill(project.started(2), signal.SIGKILL)
    caller.says("waiting for memory")
    assert project.run(project.task("command", ["true"], name="new", lock="db", wait=0)).status == 0
    project.release()
    assert (caller.finish().status, caller.out) == (0, "read one\ndone\n")
    assert project.run(call).how == "reused"


def test_a_task_that_aborts_is_neither_tried_again_nor_stored(project):
    command = ["sh", "-c", "ulimit -c 0; kill -ABRT $$"]
    for _ in range(2):
        caller = project.run(project.task("command", command, reuse_failures=True))
        assert (caller.status, caller.err.count("running check")) == (134, 1)


def test_without_reuse_a_killed_task_is_not_repeated(project):
    project.hold()
    caller = project.start(project.task("command"))
    os.kill(project.started(), signal.SIGTERM)
    assert (caller.finish().status, project.executions) == (143, 1)
    assert "killed by SIGTERM" in caller.err


def test_a_timeout_stops_the_whole_tree(project, interface):
    project.write("tree.py", TREE)
    call = project.task(interface, [sys.executable, "-S", "tree.py"], timeout=2, reuse=True)
    caller = project.run(call)
    assert caller.status == {"nox": 1, "make": 2}.get(interface, 124)
    assert "check timed out after 2" in caller.err and "(exit 124)" in caller.err
    assert not any(is_running(int(pid)) for pid in caller.out.split())
    until(lambda: not project.processes())


def test_a_function_times_out_without_its_keeper(project):
    project.hold()
    caller = project.start(project.task("function", timeout=2)).says("read one")
    for keeper in project.keepers():
        keeper.kill()
    assert caller.finish().status == 124
    until(lambda: not project.processes())


def test_a_command_that_exits_0_on_being_stopped_is_not_stored(project):
    script = "trap 'exit 0' TERM; sleep 600 & wait"
    call = project.task("command", ["sh", "-c", script], timeout=0.3, reuse=True)
    for caller in (project.run(call), project.run(call)):
        assert (caller.how, caller.status) == ("running", 124)


@pytest.mark.parametrize(
    ("body", "thread"),
    [
        ("time.sleep(600)", False),
        ("print('x' * 999); time.sleep(0.001)", False),
        ("with multiprocessing.Pool(2) as pool: pool.apply(time.sleep, [600])", False),
        ("multiprocessing.Process(target=time.sleep, args=[600]).start(); time.sleep(600)", False),
        ("time.sleep(0.05)", True),
        ("subprocess.call(['sleep', '600'])", True),
    ],
)
def test_a_timeout_stops_a_function_and_spares_its_hosts_other_children(project, body, thread):
    project.write(
        "check.py",
        f"""
        import concurrent.futures, multiprocessing, subprocess, sys, time
        from single_flight import NoVerdict, single_flight

        @single_flight(timeout=0.5)
        def check():
            while True:
                {body}

        older = subprocess.Popen(["sleep", "600"])
        try:
            concurrent.futures.ThreadPoolExecutor().submit(check).result() if {thread} else check()
        except NoVerdict as error:
            print(error.status, older.poll(), file=sys.stderr)
        older.kill()
        """,
    )
    assert project.run([sys.executable, "check.py"]).err.endswith("124 None\n")
    until(lambda: not project.processes())


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_function_that_swallows_its_leaders_signal_is_not_stored(project, name):
    project.write(
        "check.py",
        f"""
        import signal, subprocess
        from single_flight import single_flight

        signal.signal(signal.SIGTERM, signal.default_int_handler)

        @single_flight(reuse=True)
        def check():
            try:
                subprocess.call({project.job()!r})
            except KeyboardInterrupt:
                pass

        check()
        """,
    )
    project.hold()
    first = project.start([sys.executable, "check.py"]).says("read one")
    os.kill(first.pid, getattr(signal, name))
    first.finish()
    project.release()
    assert project.run([sys.executable, "check.py"]).how == "running"
