"""Two machines, each a clone with a home of its own, and one server."""

import contextlib
import os
import re
import select
import signal
import socket
import sys
import threading

import psutil
import pytest

from harness import REPOSITORY, is_running
from postgres import PASSWORD, free_port

VARIABLE = "SINGLE_FLIGHT_POSTGRES"
HOLDER = r"lock team:db, held by pid {} on \S+ since \d\d:\d\d:\d\d UTC"


@pytest.fixture
def elsewhere(project, postgres):
    """How to start a caller on the second machine."""
    project.env[VARIABLE] = postgres.url()
    project.git("clone", "-q", ".", str(project.folder / "clone"))
    env = {
        "HOME": str(project.folder / "home"),
        "SINGLE_FLIGHT_HOME": str(project.folder / "home" / "cache"),
        VARIABLE: project.env[VARIABLE].replace("app:", "other:"),
    }
    return {"cwd": project.folder / "clone", "env": env}


def migrate(project, label="job", interface="command", **options):
    return project.task(interface, project.job(label), "migrate", **{"lock": "team:db"} | options)


def events(project):
    return [f"{event} {label}" for event, _, label in project.journal]


def assert_lost(caller):
    assert caller.finish().status == 75, caller
    assert "lost its lock team:db" in caller.err and "Traceback" not in caller.err


class Network(threading.Thread):
    """Relays one connection. Once cut it drops everything, and tells neither end."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.target = self.listener.getsockname()[1], port
        self.ends = []
        self.cut = False
        self.start()

    def run(self):
        with contextlib.suppress(OSError):
            self.ends.append(self.listener.accept()[0])
            self.ends.append(socket.create_connection(("127.0.0.1", self.target)))
            while True:
                for end in select.select(self.ends, [], [])[0]:
                    if self.cut or not (data := end.recv(1 << 16)):
                        return
                    self.ends[end is self.ends[0]].sendall(data)

    def close(self):
        for each in (self.listener, *self.ends):
            each.close()


@pytest.mark.parametrize("interface", ["command", "function"])
def test_machines_take_turns_and_see_who_holds_it(project, elsewhere, interface):
    project.hold()
    first = project.start(migrate(project, "a", interface)).says("read one")
    second = project.start(migrate(project, "b"), **elsewhere).says("waiting for")
    assert re.search(HOLDER.format(first.pid), second.err)
    late = project.run(project.task("command", lock="team:db:shared", wait="0.3s"), **elsewhere)
    assert late.status == 75 and "nothing ran" in late.err
    project.release()
    assert (first.finish().status, second.finish().status) == (0, 0)
    assert events(project) == ["start a", "end a", "start b", "end b"]
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


def test_sharers_run_together(project, elsewhere):
    project.hold()
    call = project.task("command", lock="team:db:shared")
    callers = [project.start(call), project.start(call, **elsewhere)]
    project.started(2)
    callers.append(project.start(migrate(project, "writer")).says("waiting for lock team:db"))
    project.release()
    assert [caller.finish().status for caller in callers] == [0, 0, 0]
    assert events(project)[-2:] == ["start writer", "end writer"]


def test_a_nested_call_inherits_the_lock(project, elsewhere):
    inner = migrate(project, wait="0.1s")
    assert project.run(project.task("command", inner, lock="team:db")).status == 0
    assert project.executions == 1


def test_a_daemon_that_is_left_behind_holds_nothing(project, elsewhere):
    daemon = ["sh", "-c", "sleep 600 >/dev/null 2>&1 &"]
    assert project.run(project.task("command", daemon, lock="team:db")).status == 0
    assert project.run(migrate(project, wait=0), **elsewhere).status == 0


def test_a_machine_that_dies_frees_it(project, elsewhere):
    project.hold("a")
    project.start(migrate(project, "a")).says("read one")
    machine = project.processes()
    second = project.start(migrate(project, "b", wait=10), **elsewhere).says("waiting for")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in machine:
            process.send_signal(number)
    assert second.finish().status == 0


@pytest.mark.parametrize("interface", ["command", "function"])
def test_a_restart_stops_the_flight(project, postgres, elsewhere, interface):
    call = migrate(project, "a", interface, reuse=True)
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    postgres.stop()
    postgres.start()
    for caller in callers:
        assert_lost(caller)
    assert not is_running(project.started())
    project.release()
    again = project.run(call)
    assert (again.status, again.how) == (0, "running")


def end_sessions(project):
    """A command that has the server end this machine's other sessions."""
    query = """select pg_terminate_backend(pid, 60000) from pg_stat_activity
        where datname = current_database() and usename = user and pid <> pg_backend_pid()"""
    script = f"import os, psycopg; psycopg.connect(os.environ[{VARIABLE!r}]).execute({query!r})"
    return [sys.executable, "-c", script + "; os._exit(0)"]


def test_a_loss_in_the_last_moment_leaves_no_verdict(project, elsewhere):
    assert_lost(project.run(project.task("command", end_sessions(project), lock="team:db")))


def test_a_loss_ends_a_block_with_an_error(project, elsewhere):
    script = f"""
        import subprocess, single_flight
        with single_flight.lock("team:db"):
            subprocess.call({end_sessions(project)!r})
    """
    assert_lost(project.run([sys.executable, project.write("block.py", script)]))


def test_a_function_stops_when_its_keeper_is_killed(project, elsewhere):
    project.hold()
    leader = project.start(migrate(project, interface="function")).says("read one")
    command = psutil.Process(leader.pid).cmdline()
    [keeper] = [p for p in project.processes() if p.pid != leader.pid and p.cmdline() == command]
    keeper.kill()
    assert_lost(leader)
    assert not is_running(project.started())


def test_a_cut_off_holder_stops_before_the_server_lets_another_in(project, postgres, elsewhere):
    """It takes the real 30 seconds. Meanwhile a holder that is not cut off outlasts them."""
    project.hold("slow")
    project.hold("a")
    slow = project.task("command", project.job("slow"), lock="team:other")
    steady = project.start(slow).says("read one")
    with contextlib.closing(Network(postgres.port)) as network:
        url = project.env[VARIABLE].replace(f":{postgres.port}/", f":{network.port}/")
        deaf = ["sh", "-c", 'trap "" TERM; exec "$@"', "sh", *project.job("a")]
        call = project.task("command", deaf, "migrate", lock="team:db")
        first = project.start(call, env={VARIABLE: url})
        job = project.started(2)
        gone = [sys.executable, "-c", f"import psutil; assert not psutil.pid_exists({job})"]
        second = project.start(project.task("command", gone, lock="team:db"), **elsewhere)
        second.says("waiting for lock team:db")
        network.cut = True
        assert_lost(first)
        assert second.finish().status == 0
    project.release("slow")
    assert steady.finish().status == 0


def test_without_a_server_nothing_runs(project, postgres):
    missing = project.run(migrate(project))
    assert missing.status == 2 and f"set {VARIABLE}" in missing.err
    down = project.run(migrate(project), env={VARIABLE: postgres.url(port=free_port())})
    assert down.status == 75 and "Connection refused" in down.err and PASSWORD not in down.err
    assert (project.executions, len(missing.err.splitlines()), len(down.err.splitlines())) == (
        0,
        1,
        1,
    )


def test_only_a_team_lock_needs_psycopg(project, postgres):
    (project.controls / "psycopg.py").write_text("print('imported'); raise ImportError")
    path = os.pathsep.join([str(project.controls), *filter(None, [project.env.get("PYTHONPATH")])])
    env = {VARIABLE: postgres.url(), "PYTHONPATH": path}
    local = project.run(project.task("command", lock="repo:db"), env=env)
    assert (local.status, local.out) == (0, "read one\ndone\n")
    team = project.run(migrate(project), env=env)
    assert (team.status, project.executions) == (2, 1) and "extra `postgres`" in team.err


def test_the_documented_tasks_exclude_each_other(project, elsewhere):
    page = (REPOSITORY / "docs/reference/providers.md").read_text()
    config = "".join(reversed(re.findall(r"(?s)```toml\n(.*?)```", page)))
    for root in (project.root, elsewhere["cwd"]):
        (root / "single-flight.toml").write_text(config)
        (root / "backup.sh").write_text(f"#!/bin/sh\nexec {' '.join(project.job())}\n")
        (root / "backup.sh").chmod(0o755)
    project.hold()
    backup = project.start(["single-flight", "run", "backup"]).says("read one")
    waiter = project.start(["single-flight", "run", "migrate"], **elsewhere).says("in the queue")
    [shown] = re.findall(r"(?s)```text\n(.*?)```", page)
    assert re.sub(HOLDER.format(r"\d+"), "", shown) == re.sub(
        HOLDER.format(backup.pid), "", waiter.err
    )


def test_status_shows_a_holder_on_another_machine(project, postgres, elsewhere):
    def status(**env):
        return project.run(["single-flight", "status"], env={"COLUMNS": "300"} | env)

    project.hold()
    holder = project.start(migrate(project), **elsewhere).says("read one")
    waiter = project.start(migrate(project)).says("waiting for")
    assert f"pid {holder.pid} on " in status().out
    waiter.process.kill()
    waiter.finish()
    project.write("single-flight.toml", '[tasks.migrate]\ncommand = "true"\nlock = "team:db"')
    assert f"pid {holder.pid} on " in status().out
    down = status(**{VARIABLE: postgres.url(port=free_port())})
    assert down.status == 0 and "Connection refused" in down.out and PASSWORD not in down.out
