"""Failing to measure or find processes, as in macOS's sandboxes, never fails a flight."""

import re

import pytest

from harness import REPOSITORY, until

# Each error that psutil raises on macOS, with the calls that it comes from.
REFUSALS = {
    "PermissionError()": "pids process_iter net_connections Process.children",
    "SystemError()": "Process.environ Process.cmdline",
    "RuntimeError()": "virtual_memory boot_time",
    "psutil.AccessDenied()": """Process.create_time Process.status Process.memory_info Process.ppid
        Process.is_running Process.cpu_times Process.cwd Process.name Process.uids Process.username
        Process.terminate Process.kill Process.resume pid_exists""",
}


@pytest.fixture(params=[1, 4], ids=["no listing", "nothing"])
def hidden(request, project):
    lines = ["import psutil", "def refuse(error): raise error"]
    for error, calls in list(REFUSALS.items())[: request.param]:
        lines += [f"psutil.{call} = lambda *a, **k: refuse({error})" for call in calls.split()]
    project.env["PYTHONPATH"] = str(
        project.write("../site/sitecustomize.py", "\n".join(lines)).parent
    )


@pytest.mark.parametrize("interface", ["function", "command"])
def test_flights_are_admitted_shared_and_stored(project, hidden, interface):
    call = project.task(interface, reuse=True)
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    other = project.start(project.task("command", name="other")).says("read one")
    assert project.run(["single-flight", "status"]).status == 0
    assert "Traceback" not in project.run(["single-flight", "doctor"]).err
    project.release()
    assert [caller.finish().status for caller in (*callers, other)] == [0, 0, 0]
    assert (project.run(call).how, project.executions) == ("reused", 2)


def test_a_timeout_still_stops_a_command(project, hidden):
    project.hold()
    assert project.run(project.task("command", timeout=0.3)).status == 124
    until(lambda: not project.processes())


def test_every_call_of_psutil_is_refused_above():
    sources = [*REPOSITORY.glob("src/**/*.py"), *REPOSITORY.glob("plugins/**/*.py")]
    used = {
        name for path in sources for name in re.findall(r"psutil\.([a-z_]+)\(", path.read_text())
    }
    assert used and used <= set(" ".join(REFUSALS.values()).split())
