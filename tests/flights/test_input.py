"""A task that is given input answers for its own caller alone. An idle input is no obstacle."""

import os
import shlex
import signal
import socket
import subprocess
import sys

import pytest

from harness import INTERFACES, until


@pytest.fixture(params=["pipe", "socket"])
def line(request):
    """Both ends of a caller's standard input. Node gives its children sockets."""
    pair = os.pipe() if request.param == "pipe" else [end.detach() for end in socket.socketpair()]
    with open(pair[0], "rb", buffering=0) as source, open(pair[1], "wb", buffering=0) as sink:
        yield source, sink


def reading(project, interface, **options):
    script = f'echo asking; read word; echo "got $word"; {shlex.join(project.job())}'
    return project.task(interface, ["sh", "-c", script], reuse=True, **options)


# Every two of these values meet, which is half of all their combinations.
idle_inputs = pytest.mark.parametrize(
    ("interface", "line", "ends"),
    [
        ("function", "pipe", False),
        ("function", "socket", True),
        ("command", "pipe", True),
        ("command", "socket", False),
    ],
    indirect=["line"],
)


@pytest.mark.parametrize(
    ("interface", "line"),
    [*((each, "pipe") for each in INTERFACES), ("command", "socket")],
    indirect=["line"],
)
def test_a_call_with_data_waiting_runs_alone(project, interface, line):
    call = reading(project, interface)
    assert project.run(call).how == "running"
    line[1].write(b"secret\n")
    line[1].close()
    fed = project.run(call, stdin=line[0])
    assert "got secret" in fed.out and "it has data on standard input" in fed.err
    after = project.run(call)
    assert after.how == "reused" and "secret" not in after.out


def test_a_slow_pipe_is_not_answered_by_a_flight_that_may_have_read_its_input(project, line):
    call = reading(project, "command")
    project.hold()
    project.start(call).says("read one")
    waiter = project.start(call, stdin=line[0]).says("its standard input is still open")
    project.release()
    waiter.says("asking")  # The first flight's result is stored by now.
    line[1].write(b"late\n")
    assert waiter.finish().out == "asking\ngot late\nread one\ndone\n"


@pytest.mark.parametrize("interface", ["function", "command"])
def test_a_task_that_leaves_its_data_unread_answers_every_caller(project, interface, line):
    call = project.task(interface, reuse=True)
    hooks = [["sh", "-c", f"echo {refs} | {shlex.join(call)}"] for refs in ("main", "topic")]
    assert [project.run(hook).how for hook in hooks] == ["running", "reused"]
    assert project.run(call, stdin=line[0]).how == project.run(call).how == "reused"


@pytest.mark.parametrize("stream", ["sys.stdin", "sys.stdin.buffer"])
def test_input_that_the_host_has_read_ahead_is_input(project, stream):
    body = f"@single_flight(reuse=True)\ndef rest():\n    print({stream}.read())\n"
    start = "import sys\nfrom single_flight import single_flight\n"
    project.write("rest.py", f"{start}{body}{stream}.readline()\nrest()")
    for word in ("first", "second"):
        feed = f"printf 'head\\n{word}' | {shlex.quote(sys.executable)} rest.py"
        assert word in project.run(["sh", "-c", feed]).out


def test_a_file_is_data_too(project):
    call = reading(project, "command")
    for word in ("first", "second"):
        (project.controls / "words").write_text(f"{word}\n")
        with open(project.controls / "words") as file:
            assert f"got {word}" in project.run(call, stdin=file).out


@idle_inputs
def test_an_idle_input_is_no_obstacle(project, interface, line, ends):
    call = project.task(interface, reuse=True)
    project.hold()
    callers = [project.start(call, stdin=line[0]).says("read one") for _ in range(2)]
    if ends:
        line[1].close()
    project.release()
    assert [caller.finish().how for caller in callers] == ["running", "joined"]
    assert project.run(call, stdin=line[0]).how == project.run(call).how == "reused"


@idle_inputs
def test_input_in_flight_is_the_leaders_alone(project, interface, line, ends):
    call = reading(project, interface)
    leader = project.start(call, stdin=line[0]).says("asking")
    follower = project.start(call).says("asking")
    line[1].write(b"late\n")
    if ends:
        line[1].close()
    assert "got late" in leader.finish().out
    assert "not stored: it was given input" in leader.err
    assert follower.finish().out.endswith("asking\ngot \nread one\ndone\n")
    assert "late" not in project.run(call).out


def test_input_is_seen_when_another_flight_has_the_same_one(project, line):
    project.hold("other")
    other = project.task("command", project.job("other"), name="other")
    project.start(other, stdin=line[0]).says("read one")
    leader = project.start(reading(project, "command"), stdin=line[0]).says("asking")
    line[1].write(b"late\n")
    assert "not stored: it was given input" in leader.finish().err


def test_input_that_reaches_a_follower_is_not_ignored(project, line):
    call = project.task("command")
    project.hold()
    project.start(call, stdin=subprocess.PIPE).says("read one")
    follower = project.start(call, stdin=line[0]).says("joined")
    line[1].write(b"late\n")
    project.release()
    assert follower.finish().how == "running" and "it has data on standard input" in follower.err
    project.callers[0].process.communicate()


def test_input_that_reaches_a_waiter_is_not_ignored(project, line):
    call = reading(project, "command")
    project.hold()
    project.start(call).says("read one")
    follower = project.start(call, stdin=line[0]).says("waiting")
    line[1].write(b"late\n")
    project.release()
    assert "got late" in follower.finish().out

    project.hold()
    project.start(project.task("command")).says("read one")
    project.write("input.txt", "two")
    waiter = project.start(call, stdin=line[0]).says("waiting")
    project.write("input.txt", "one")  # The stored result fits again.
    line[1].write(b"later\n")
    project.release()
    assert "got later" in waiter.finish().out


def test_a_killed_task_that_has_had_input_is_not_retried_without_it(project, line):
    project.hold()
    leader = project.start(reading(project, "command"), stdin=line[0]).says("asking")
    line[1].write(b"late\n")
    line[1].close()
    os.kill(project.started(), signal.SIGKILL)
    until(lambda: leader.process.poll() is not None or project.executions > 1)
    assert (leader.status, project.executions) == (137, 1)
