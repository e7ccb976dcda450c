"""Callers with a read-only home and `.git`, a private /tmp, their own pids and no network."""

import os
import shutil
import signal

import pytest

from harness import until
from sandbox import sandboxed

each_order = pytest.mark.parametrize("order", [1, -1], ids=["sandbox first", "free first"])


@pytest.fixture(autouse=True)
def _cache_exists(project):
    project.cache.mkdir(mode=0o700)


def join_and_reuse(project, first, second):
    project.hold()
    callers = [project.start(call).says("read one") for call in (first, second)]
    project.release()
    callers += [callers[0].finish() and project.run(second)]
    assert [caller.finish().how for caller in callers] == ["running", "joined", "reused"]
    assert {(caller.status, caller.out) for caller in callers} == {(0, "read one\ndone\n")}
    assert project.executions == 1


@each_order
def test_sandboxed_and_free_callers_join_and_reuse_each_other(project, interface, order):
    call = project.task(interface, reuse=True)
    join_and_reuse(project, *[sandboxed(project, call), call][::order])


@each_order
@pytest.mark.parametrize("interface", ["function", "command"])
def test_a_read_only_worktree_works_as_well(project, interface, order):
    call = project.task(interface, reuse=True)
    join_and_reuse(project, *[sandboxed(project, call, [project.cache]), call][::order])


def test_two_sandboxes_share_with_no_cache_folder_at_all(project):
    project.cache.rmdir()
    call = sandboxed(project, project.task("command", reuse=True))
    join_and_reuse(project, call, call)
    assert project.git("status", "--porcelain") == ""


def test_one_follower_takes_over_from_a_sandbox_that_is_torn_down(project):
    call = project.task("command")
    project.hold()
    leader = project.start(sandboxed(project, call)).says("read one")
    followers = [project.start(c).says("a warning") for c in (call, sandboxed(project, call))]
    os.kill(leader.pid, signal.SIGKILL)
    until(lambda: all(follower.err.count("a warning") == 2 for follower in followers))
    project.release()
    assert [follower.finish().status for follower in followers] == [0, 0]
    assert [event for event, _, _ in project.journal] == ["start", "start", "end"]


def test_a_sandboxed_flight_keeps_its_lock_when_its_only_state_is_deleted(project):
    project.hold()
    leader = project.start(sandboxed(project, project.task("command"))).says("read one")
    processes = project.processes()
    for process in processes:  # So that the keeper cannot lock the new file first.
        process.suspend()
    shutil.rmtree(project.root / ".single-flight")
    assert project.run(project.task("command", wait=0)).status == 75
    for process in processes:
        process.resume()
    project.release()
    assert (leader.finish().status, project.executions) == (0, 1)


def test_with_nothing_writable_a_caller_still_joins_reuses_and_runs(project):
    call = project.task("command", reuse=True)
    join_and_reuse(project, call, sandboxed(project, call, []))
    project.write("input.txt", "two")
    assert project.run(sandboxed(project, call, [])).out == "read two\ndone\n"


def test_with_no_lock_in_reach_the_error_names_the_fix(project):
    caller = project.run(sandboxed(project, project.task("command"), []))
    assert (caller.status, project.executions) == (2, 0)
    assert "SINGLE_FLIGHT_HOME" in caller.err
