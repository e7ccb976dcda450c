"""What is particular to Windows."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from harness import is_running, until

RUN = ["single-flight", "run"]


def python(code):
    return [sys.executable, "-c", code]


def test_a_cmd_launcher_is_found_in_any_case_and_counts(project):
    project.write("../tools/Lint.CMD", f'@"{sys.executable}" "%~dp0show.py" %*\n')
    project.write("../tools/lint", "#!/bin/sh\n")
    project.write("../tools/show.py", "import sys; print(sys.argv[1:])")
    env = {"PATH": f"{project.folder / 'tools'};{project.env['PATH']}"}
    words = ["two words", "a&echo b", "dir\\ \\"]
    call = [*RUN, "--reuse", "--", "lint", *words]
    assert project.run(call, env=env).out == f"{words}\n"
    assert project.run(call, env=env).how == "reused"
    project.write("../tools/Lint.CMD", "@exit /b 4\n")
    assert project.run(call, env=env).status == 4
    assert "line break" in project.run([*call, "a\nb"], env=env).err


def test_a_configured_script_runs_in_cmd(project):
    project.write("single-flight.toml", """[tasks.say]\ncommand = 'echo "a b"&& echo'\n""")
    assert project.run([*RUN, "say", "--", "c"]).out == '"a b"\nc\n'


def test_a_timeout_stops_the_whole_tree(project, interface):
    project.hold()
    caller = project.run(project.task(interface, timeout=8))
    assert "timed out" in caller.err
    assert not is_running(project.started())


def test_a_timeout_wakes_a_sleeping_function(project):
    code = "import time, single_flight as s\n@s.single_flight(timeout=1)\ndef f(): time.sleep(999)"
    project.write("nap.py", f"{code}\nf()")
    assert "timed out" in project.run([sys.executable, "nap.py"]).err


def test_a_crash_is_no_verdict(project):
    crash = python("import os; os._exit(0xC0000005 - 2**32)")
    assert "killed by SIGSEGV, so it has no verdict" in project.run([*RUN, "--", *crash]).err


def test_after_ctrl_c_on_the_leader_a_follower_takes_over(project):
    """Wine has no console here, so the leader raises the signal that a console would."""
    driver = """
        import os, signal, threading, time
        from single_flight.cli import main
        def press():
            while not os.path.exists("../press"):
                time.sleep(0.01)
            signal.raise_signal(signal.SIGINT)
        threading.Thread(target=press, daemon=True).start()
        main()
    """
    call = project.task("command")
    project.hold()
    leader = project.start([sys.executable, project.write("../driver.py", driver), *call[1:]])
    first = project.started()
    follower = project.start(call).says("read one")
    project.write("../press", "")
    project.started(2)
    assert not is_running(first)
    project.release()
    assert (leader.finish().status, follower.finish().status) == (130, 0)


@pytest.mark.parametrize("interface", ["function", "nox", "command"])
def test_a_daemon_outlives_its_flight_and_holds_nothing(project, interface):
    start = f"import subprocess as s; s.Popen({project.job()!r}, stdout=s.DEVNULL, stderr=s.STDOUT)"
    call = project.task(interface, python(start))
    project.hold()
    assert project.run(call).status == 0
    daemon = project.started()
    assert project.run(call).status == 0
    assert is_running(daemon)


@pytest.mark.parametrize("interface", ["function", "command"])
def test_a_killed_leader_with_no_follower_leaves_no_orphan(project, interface):
    project.hold()
    leader = project.start(project.task(interface)).says("read one")
    job = psutil.Process(project.started())
    assert leader.pid in [each.pid for each in job.parents()]
    job.parent().kill()
    until(lambda: not is_running(job.pid))


def test_input_that_arrives_during_a_flight_reaches_it_and_is_not_stored(project):
    call = project.task("command", python("print('ask', flush=True); print(input())"), reuse=True)
    caller = project.start(call, stdin=subprocess.PIPE).says("ask")
    caller.process.communicate(b"yes\n")
    assert caller.out == "ask\nyes\n"
    assert "not stored: it was given input" in caller.err


def test_a_state_file_is_replaced_while_it_is_read(tmp_path):
    from single_flight.system import files
    from single_flight.workspace import state

    path = str(tmp_path / "file")
    state.write(path, [b"old"])
    with open(path, "rb", opener=files.open_file) as reader:
        assert state.write(path, [b"new"])
        assert (reader.read(), state.read(path)) == (b"old", b"new")
    assert os.listdir(tmp_path) == ["file"]


def test_outputs_are_restored(project):
    build = "import os; os.mkdir('dist'); open('dist/a', 'wb').write(b'a\\n\\x1a')"
    call = project.task("command", python(build), outputs=["dist"])
    assert project.run(call).status == 0
    (project.root / "dist/a").unlink()
    (project.root / "dist").rmdir()
    assert project.run(call).how == "reused"
    assert (project.root / "dist/a").read_bytes() == b"a\n\x1a"


def test_a_folder_spelled_in_another_case_is_the_same(project):
    call = project.task("command", reuse=True)
    project.run(call)
    assert project.run(call, cwd=str(project.root).swapcase()).how == "reused"


def test_the_cache_may_be_on_another_drive(project, request):
    cache = request.config.cache.mkdir("windows") / os.urandom(4).hex()
    if cache.drive == project.root.drive:
        pytest.skip("the checkout and the temporary folder are on one drive")
    call, env = project.task("command", reuse=True), {"SINGLE_FLIGHT_HOME": str(cache)}
    assert [project.run(call, env=env).how for _ in range(2)] == ["running", "reused"]


def test_a_named_lock_holds_back_another_task(project):
    project.hold()
    project.start(project.task("function", lock=["db"])).says("read one")
    other = project.start(project.task("command", name="other", lock=["db"])).says("waiting")
    assert project.executions == 1
    project.release()
    assert (other.finish().status, project.executions) == (0, 2)


def test_the_reports_and_cancel(project):
    def report(*words):
        done = project.run(["single-flight", *words])
        assert "Traceback" not in done.err
        return done.out

    project.hold()
    caller = project.start(project.task("command", reuse=True)).says("read one")
    assert "check" in report("status")
    assert json.loads(report("doctor", "--json")) is not None
    report("cancel", "check")
    assert "cancelled" in caller.finish().err
    until(lambda: not is_running(project.started()))
    assert "read one" in report("log", "check")
    assert "check" in report("stats")
    assert "check" in report("explain", "check")
    report("clean")


def test_init_and_then_the_guard(project):
    project.write("pyproject.toml", '[project]\nname = "a"\n[tool.mypy]\n')
    assert project.run(["single-flight", "init", "--yes"]).status == 0

    def guard(command):
        payload = project.write("../payload", json.dumps({"tool_input": {"command": command}}))
        with open(payload) as file:
            return project.run(["single-flight", "guard"], stdin=file).status

    assert [*map(guard, ["mypy .", "rm -r .single-flight", "dir"])] == [2, 2, 0]


@pytest.mark.parametrize("config", ['locks = "directory"', ""])
def test_the_other_providers_say_that_they_do_not_work(project, config):
    project.write("single-flight.toml", config)
    refused = project.run(project.task("command", lock=["team:db"]))
    assert "not work on Windows" in refused.err
    assert project.executions == 0
