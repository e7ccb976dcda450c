"""Equal calls that overlap cause one execution, and all get its output and its verdict."""

import sys

import pytest

from harness import INTERFACES

# The command line, held up between creating a flight's first file and locking it.
STALLED = """
import os, sys, time
from single_flight.cli import main
from single_flight.system import files

def open_lock(path, real=files.open_lock, gate=sys.argv.pop(1)):
    fd = real(path)
    if "flights" in path and path.endswith(".live"):
        print("stalled", file=sys.stderr, flush=True)
        while os.path.exists(gate):
            time.sleep(0.01)
    return fd

files.open_lock = open_lock
main()
"""


@pytest.mark.parametrize(
    ("interface", "source"),
    [("function", "good"), ("command", "good"), *((each, "broken") for each in INTERFACES)],
)
def test_ten_callers_share_one_execution_live(project, interface, source):
    call = project.task(interface, reuse=True, reuse_failures=True)
    project.write("input.txt", source)
    project.hold()
    callers = [project.start(call) for _ in range(10)]
    for caller in callers:
        caller.says(f"read {source}").says("a warning")
    project.release()
    for caller in callers:
        caller.finish()
    assert project.executions == 1
    assert sorted(caller.how for caller in callers) == ["joined"] * 9 + ["running"]
    assert {caller.out for caller in callers} == {f"read {source}\ndone\n"}
    failure = {"nox": 1, "make": 2}.get(interface, 3)
    assert {caller.status for caller in callers} == {failure if source == "broken" else 0}

    eleventh = project.run(call)
    assert (eleventh.how, project.executions) == ("reused", 1)
    assert (eleventh.out, eleventh.status) == (callers[0].out, callers[0].status)

    project.write("input.txt", "edited")
    after = project.run(call)
    assert "running check: input.txt changed" in after.err
    assert (after.out, after.status, project.executions) == ("read edited\ndone\n", 0, 2)


def test_without_reuse_callers_join_and_nothing_is_replayed(project, interface):
    call = project.task(interface)
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    project.release()
    assert [caller.finish().how for caller in callers] == ["running", "joined"]
    assert project.run(call).how == "running"
    assert project.executions == 2


def test_a_call_that_arrives_while_a_flight_is_being_set_up_joins_it(project):
    call = project.task("command")
    project.hold()
    project.hold("leader")
    stalled = [sys.executable, "-c", STALLED, project.controls / "gate-leader", *call[1:]]
    leader = project.start(stalled).says("stalled")
    follower = project.start(call).says("waiting")
    project.release("leader")
    follower.says("joined")
    project.release()
    assert leader.finish().status == follower.finish().status == 0
    assert project.executions == 1


def test_a_failure_is_not_replayed_by_default(project):
    call = project.task("command", reuse=True)
    project.write("input.txt", "broken")
    assert project.run(call).status == 3
    assert "running check: it failed last time" in project.run(call).err
    assert project.executions == 2


def test_with_join_off_every_call_runs_one_at_a_time(project):
    call = project.task("command", join=False)
    project.hold()
    callers = [project.start(call).says("read one")]
    callers += [project.start(call).says("waiting") for _ in range(2)]
    project.release()
    assert [caller.finish().status for caller in callers] == [0, 0, 0]
    assert [event for event, _, _ in project.journal] == ["start", "end"] * 3


def test_different_calls_of_one_name_take_turns(project):
    project.hold()
    first = project.start(project.task("command", project.job("a"))).says("read one")
    second = project.start(project.task("command", project.job("b"))).says("waiting")
    project.release()
    assert "cannot join the running check: an argument differs" in second.finish().err
    assert first.finish().status == second.status == 0
    assert [(e, label) for e, _, label in project.journal] == [
        ("start", "a"),
        ("end", "a"),
        ("start", "b"),
        ("end", "b"),
    ]
