"""Tracing changes no verdict and no output, and leaves nothing hanging."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from harness import is_running, need, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux traces")

HOSTS = ("command", "make", "invoke", "nox")
# It asks its parent to trace it, as the child of a debugger does, and fails if it has a tracer.
DEBUGGED = f"{sys.executable} -Sc 'import ctypes; raise SystemExit(ctypes.CDLL(None).ptrace(0))'"


@pytest.fixture(autouse=True)
def tracing(project):
    del project.env["SINGLE_FLIGHT_LEARN"]


def shell(project, script, host="command", **options):
    """The task runs the job, and then the script."""
    return project.task(
        host, ["sh", "-c", f'"$@" && {script}', "sh", *project.job()], reuse=True, **options
    )


def tracer_of(pid):
    return int(re.search(r"TracerPid:\t(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize("host", HOSTS)
def test_a_task_that_uses_ptrace_runs_again_untraced_and_is_remembered(project, host):
    call = shell(project, f"{DEBUGGED} && echo debugged", host)
    project.hold()
    leader = project.start(call, stdout=subprocess.PIPE)
    project.started()
    joiner = project.start(call).says("read one")
    project.release()
    expected = "read one\ndone\ndebugged\n"
    assert (leader.finish().status, leader.process.stdout.read()) == (0, expected.encode()), leader
    assert (joiner.finish().status, joiner.out) == (0, expected), joiner
    assert "uses ptrace itself" in leader.err
    assert project.executions == 2
    project.write("input.txt", "two")
    assert project.run(call).status == 0
    assert project.executions == 3


def test_a_function_shows_nothing_of_processes_that_tracing_has_killed(project):
    project.write(
        "tasks.py",
        f"""
        from invoke import task
        from single_flight import single_flight
        @task
        @single_flight(reuse=True)
        def check(c):
            print("status", c.run({DEBUGGED!r}, warn=True).exited)
        """,
    )
    caller = project.run(["invoke", "check"], stdout=subprocess.PIPE)
    assert (caller.status, caller.process.stdout.read()) == (0, b"status 0\n"), caller


def test_leak_sanitizer_passes_a_program_without_leaks(project):
    project.write("main.c", "int main(void) { return 0; }")
    assert project.run([need("gcc"), "-fsanitize=leak", "main.c"]).status == 0
    caller = project.run(shell(project, "./a.out"))
    assert (caller.status, caller.out) == (0, "read one\ndone\n"), caller
    assert "fatal error" not in caller.err


def test_a_setuid_program_gets_its_user(project):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    program = shutil.copy(need("id"), project.folder / "id")
    os.chown(program, 65534, -1)
    program.chmod(0o4700)
    plain = project.run([program, "-u"]).out
    caller = project.run(shell(project, f"{program} -u"))
    assert (caller.status, caller.out) == (0, f"read one\ndone\n{plain}"), caller


def test_input_is_not_lost_to_a_void_flight(project):
    with open(project.root / "input.txt") as data:
        caller = project.run(shell(project, f"cat && {DEBUGGED}"), stdin=data)
    assert (caller.status, caller.out) == (0, "read one\ndone\none"), caller


@pytest.mark.parametrize("host", ["command", "nox"])
def test_a_killed_tracer_costs_one_more_run(project, host):
    project.hold()
    caller = project.start(shell(project, "true", host))
    tracer = tracer_of(project.started())
    assert tracer
    os.kill(tracer, signal.SIGKILL)
    assert not tracer_of(project.started(2))
    project.release()
    assert (caller.finish().status, caller.out) == (0, "read one\ndone\n"), caller


@pytest.mark.parametrize("host", ["command", "nox"])
def test_a_daemon_works_on_and_its_tracer_holds_nothing(project, host):
    project.hold("daemon")
    daemon = " ".join(project.job("daemon"))
    call = shell(project, f"(setsid {daemon} >/dev/null 2>&1 &)", host)
    caller = project.start(call, stdout=subprocess.PIPE)
    assert caller.process.stdout.read() == b"read one\ndone\n"
    assert caller.finish().status == 0
    tracer = tracer_of(pid := project.started(2))
    assert psutil.Process(tracer).num_fds() == 1  # Its pipe for requests.
    assert project.run(project.task("command", ["true"])).status == 0
    project.release("daemon")
    until(lambda: not is_running(tracer))
    assert ("end", pid, "daemon") in project.journal


def test_a_timeout_ends_the_task_and_its_tracer(project):
    project.hold()
    caller = project.run(shell(project, "true", timeout="0.3s"))
    assert caller.status == 124, caller
    until(lambda: not project.processes())


@pytest.mark.parametrize("host", ["command", "nox"])
def test_keys_suspend_resume_and_interrupt_a_traced_task(project, host):
    call = " ".join(project.task(host, reuse=True))
    project.hold()
    keys, terminal = pty.openpty()
    with open(keys, "wb", buffering=0) as keyboard, open(terminal) as stdin:
        bash = ["setsid", "-cw", need("bash"), "--norc", "--noediting", "-i"]
        project.start(bash, stdin=stdin, stdout=stdin, stderr=stdin, env={"HISTFILE": os.devnull})
        keyboard.write(f"{call}\n".encode())
        pid = project.started()
        assert tracer_of(pid)
        read_until(keys, b"a warning")
        keyboard.write(b"\x1a")
        read_until(keys, b"Stopped")
        if host == "nox":  # A command goes on for its other callers.
            until(lambda: "stop" in psutil.Process(pid).status())
        keyboard.write(b"fg\n")
        until(lambda: not any(p.status() == "stopped" for p in project.processes()))
        keyboard.write(b"\x03")
        until(lambda: len(project.processes()) <= 2, project.processes)
    assert project.journal == [("start", pid, "job")]


def read_until(fd, text):
    os.set_blocking(fd, False)
    seen = bytearray()
    with open(fd, "rb", buffering=0, closefd=False) as screen:
        until(lambda: seen.extend(screen.read(4096) or b"") or text in seen, lambda: seen)
