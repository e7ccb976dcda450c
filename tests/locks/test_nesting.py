"""Calls inside calls inherit their locks, and never hang."""

import shlex
import sys

import pytest

from harness import until
from locks.calls import all_pass, block, job, most_at_once, run, running, starts, then, waiting


def paused(project, label, command):
    """A command that stops at a gate before it goes on to another."""
    project.hold(label)
    return then(project.job(label), command)


def test_a_nested_call_inherits_the_lock_past_those_who_wait(project, interface):
    inner = block(job(project, "inner", lock="db"), "db")
    outer = project.start(project.task(interface, paused(project, "outer", inner), lock="db"))
    project.started()
    other = waiting(project, "other", lock="db")
    project.release("outer")
    all_pass([outer, other])
    assert starts(project) == ["outer", "inner", "other"]


def test_a_task_may_call_itself(project):
    all_pass([project.run(run("same", run("same", project.job(), wait=0)))])
    assert project.executions == 1


def test_nested_siblings_exclude_each_other(project):
    siblings = [shlex.join(job(project, label, lock="db")) for label in ("one", "two")]
    project.hold()
    outer = project.start(run("outer", ["sh", "-c", "{} & {}; wait".format(*siblings)], lock="db"))
    outer.says("waiting for lock db")
    project.release()
    all_pass([outer])
    assert (project.executions, most_at_once(project)) == (2, 1)


def test_a_shared_lock_is_inherited_past_a_waiting_writer(project):
    inner = job(project, "inner", lock="db:shared")
    outer = project.start(run("outer", paused(project, "outer", inner), lock="db:shared"))
    project.started()
    writer = waiting(project, "writer", lock="db")
    project.release("outer")
    all_pass([outer, writer])
    assert starts(project) == ["outer", "inner", "writer"]


def test_upgrading_a_shared_lock_fails_at_once(project):
    caller = project.run(run("outer", job(project, "inner", lock="db"), lock="db:shared"))
    assert (caller.status, project.executions) == (2, 0)
    assert "cannot take lock db exclusively inside outer" in caller.err


@pytest.mark.parametrize("ring", ["ab", "abc"])
def test_in_a_cycle_one_fails_at_once_and_the_others_finish(project, ring):
    callers = [
        project.start(block(paused(project, name, block(["true"], wanted)), name))
        for name, wanted in zip(ring, ring[1:] + ring[0], strict=True)
    ]
    project.started(len(ring))
    for name in ring:
        project.release(name)
    *passed, failed = sorted(callers, key=lambda caller: caller.finish().status)
    all_pass(passed)
    assert failed.status == 2
    assert "deadlock" in failed.err


def test_a_nested_call_passes_a_waiter_that_waits_for_its_parent(project):
    inner = job(project, "inner", lock="b")
    outer = project.start(run("outer", paused(project, "outer", inner), lock="a"))
    project.started()
    both = waiting(project, "both", lock=["a", "b"])
    project.release("outer")
    all_pass([outer, both])
    assert starts(project) == ["outer", "inner", "both"]


def test_a_nested_call_passes_those_who_wait_for_its_parents_memory(project):
    project.env["SINGLE_FLIGHT_MEMORY"] = "1GB"
    outer = project.start(run("outer", paused(project, "outer", job(project, "inner", lock="db"))))
    project.started()
    others = [waiting(project, label, lock="db") for label in ("one", "two")]
    assert "waiting for memory" in others[0].err
    project.release("outer")
    all_pass([outer, *others])
    assert starts(project) == ["outer", "inner", "one", "two"]


def test_a_task_inside_a_block_still_needs_a_slot(project):
    first = running(project, "check", cwd=project.worktree("two"), slots=1)
    second = project.start(block(run("check", project.job(), slots=1), "db"))
    second.says("waiting for the only slot")
    project.release("check")
    all_pass([first, second])
    assert most_at_once(project) == 1


def test_a_task_inside_a_block_does_not_wait_for_a_flight_that_waits_for_the_block(project):
    project.env["SINGLE_FLIGHT_MEMORY"] = "1GB"
    flight = project.start(run("flight", paused(project, "flight", block(["true"], "db"))))
    project.started()
    holder = project.start(block(job(project, "inner"), "db")).says("waiting for memory")
    project.release("flight")
    all_pass([holder, flight])


def test_joining_a_flight_that_needs_our_lock_does_not_hang(project):
    check = run("check", paused(project, "check", block(["true"], "db")))
    leader = project.start(check).says("read one")
    follower = project.start(run("outer", check, lock="db")).says("read one")
    project.release("check")
    assert (leader.finish().status, follower.finish().status) == (2, 2)
    assert "deadlock" in leader.err


def test_a_nested_flight_that_outlasts_its_parent_keeps_the_lock(project):
    project.hold("inner")
    project.hold("outer")
    both = f"{shlex.join(job(project, 'inner', lock='db'))} & {shlex.join(project.job('outer'))}"
    outer = project.start(block(["sh", "-c", both], "db"))
    project.started(2)
    project.release("outer")
    all_pass([outer])
    other = project.run(job(project, "other", lock="db", wait=0))
    assert other.status == 75
    assert "held by inner" in other.err


def test_a_nested_waiter_that_outlasts_its_parent_takes_the_lock_itself(project):
    running(project, "busy", lock="printer")
    project.hold("outer")
    inner = shlex.join(job(project, "inner", lock=["db", "printer"]))
    outer = project.start(
        block(["sh", "-c", f"{inner} & {shlex.join(project.job('outer'))}"], "db")
    )
    outer.says("waiting for lock printer")
    project.release("outer")
    all_pass([outer])
    project.hold("inner")
    project.release("busy")
    until(lambda: "inner" in starts(project))
    assert project.run(job(project, "other", lock="db", wait=0)).status == 75


RANDOM_NESTS = """
import os, random, sys, time
from concurrent.futures import ThreadPoolExecutor
from single_flight import UsageError, lock

def nest(dice, held):
    names = dice.sample("abc", dice.randint(1, 2))
    with lock(*names):
        new = set(names) - held
        for name in new:
            os.mkdir(name)  # It fails if another holds the lock.
        try:
            time.sleep(dice.random() / 200)
            if dice.random() < 0.5:
                nest(dice, held | new)
        finally:
            for name in new:
                os.rmdir(name)

def attempt(number):
    try:
        nest(random.Random(f"{sys.argv[1]} {number}"), set())
    except UsageError as error:
        assert "deadlock" in str(error)
    else:
        print("passed")

list(ThreadPoolExecutor(2).map(attempt, range(20)))
"""


def test_random_nests_exclude_and_never_hang(project):
    callers = [project.start([sys.executable, "-c", RANDOM_NESTS, seed]) for seed in range(3)]
    all_pass(callers)
    assert all("passed" in caller.out for caller in callers)


@pytest.mark.parametrize("outer", ["command", "block"])
@pytest.mark.parametrize(
    "between", [[], ["sh", "-c", '"$@"; exit $?', "sh"]], ids=["direct", "tool"]
)
def test_a_call_finds_its_parent_though_the_environment_was_cleared(project, outer, between):
    kept = [f"{name}={project.env[name]}" for name in ("PATH", "SINGLE_FLIGHT_HOME")]
    inner = [*between, "env", "-i", *kept, *job(project, "inner", lock="db", wait=0)]
    call = run("outer", inner, lock="db") if outer == "command" else block(inner, "db")
    all_pass([project.run(call)])
