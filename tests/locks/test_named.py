"""Named locks: their scopes, sharing, several at once, and their names."""

import random

import pytest

from harness import Project
from locks.calls import all_pass, job, most_at_once, running, starts, waiting


def test_a_lock_keeps_different_tasks_apart(project, interface):
    holder = running(project, "holder", lock="db")
    caller = project.start(project.task(interface, lock="db")).says("waiting for lock db")
    project.release("holder")
    all_pass([holder, caller])
    assert (starts(project), most_at_once(project)) == (["holder", "job"], 1)


@pytest.mark.parametrize(
    ("lock", "statuses"),
    [("db", [75, 75, 75]), ("repo:db", [75, 75, 0]), ("worktree:db", [75, 0, 0])],
)
def test_a_scope_is_the_machine_the_repository_or_the_worktree(project, lock, statuses):
    (project.folder / "elsewhere").mkdir()
    folders = [project.root, project.worktree("two"), Project(project.folder / "elsewhere").root]
    running(project, "holder", lock=lock)
    callers = [project.run(job(project, "other", lock=lock, wait=0), cwd=cwd) for cwd in folders]
    assert [caller.status for caller in callers] == statuses


def test_other_locks_and_other_scopes_stay_parallel(project):
    running(project, "holder", lock="db")
    others = ["DB", "db2", "repo:db", "worktree:db"]
    all_pass([project.run(job(project, "other", lock=others, wait=0))])


def test_sharers_run_together_and_do_not_starve_a_writer(project):
    callers = [running(project, label, lock="db:shared") for label in ("one", "two")]
    project.hold("writer")
    callers.append(waiting(project, "writer", lock="db"))
    for label in ("late", "later"):
        project.hold(label)
        callers.append(waiting(project, label, lock="db:shared"))
    assert "behind writer" in callers[-1].err
    assert "which waits for lock db, held by one" in callers[-1].err
    project.release("one")
    project.release("two")
    project.started(3)
    project.release("writer")
    project.started(5)  # The late sharers are both running.
    project.release("late")
    project.release("later")
    all_pass(callers)
    assert [(event, label) for event, _, label in project.journal][4:6] == [
        ("start", "writer"),
        ("end", "writer"),
    ]


def test_a_waiter_for_several_locks_holds_none_and_is_not_overtaken(project):
    first = running(project, "first", lock="a")
    both = waiting(project, "both", lock=["b", "a"])
    later = waiting(project, "later", lock="b")
    both.process.kill()
    all_pass([later])
    project.release("first")
    all_pass([first])
    assert starts(project) == ["first", "later"]


def test_a_lock_named_both_ways_is_exclusive(project):
    running(project, "holder", lock=["db", "db:shared"])
    assert project.run(job(project, "reader", lock="db:shared", wait=0)).status == 75


def test_random_lock_sets_in_any_order_exclude_and_never_hang(project):
    dice = random.Random(5)
    wanted = {
        f"task{n}": {name: dice.random() < 0.3 for name in dice.sample("abcd", dice.randint(1, 3))}
        for n in range(24)
    }
    gate = running(project, "gate", lock=list("abcd"))
    callers = [
        project.start(job(project, label, lock=[k + ":shared" * v for k, v in locks.items()]))
        for label, locks in wanted.items()
    ]
    for caller in callers[:12]:
        caller.says("waiting for")
    project.release("gate")
    all_pass([gate, *callers])
    held = {}
    for event, _, label in project.journal[2:]:
        if event == "end":
            del held[label]
            continue
        for other in held.values():
            assert all(other[k] and wanted[label][k] for k in other.keys() & wanted[label].keys())
        held[label] = wanted[label]
    assert project.executions == 25


def test_any_text_is_a_lock_name(project):
    names = ["../../escape", "/", ".", "a b\nc\x1b[2J", "é☃", "x" * 5000, "$(id)", "a:b", "shared"]
    names += ["repo:../..", "worktree:CON", "\udcff"]
    running(project, "holder", lock=names)
    for name in names:
        refused = project.run(job(project, "other", lock=name, wait=0))
        assert refused.status == 75, refused
        assert len(refused.err.splitlines()) == 1
        assert "\x1b" not in refused.err
    all_pass([project.run(job(project, "other", lock=["x" * 4999, "a-b", "e☃"], wait=0))])
    assert {path.name for path in project.folder.iterdir()} == {
        *("project", ".cache", "cache", "home")
    }


@pytest.mark.parametrize("name", ["repo:", ":shared", "worktree::shared"])
def test_a_scope_with_no_name_is_refused(project, name):
    caller = project.run(job(project, "other", lock=name))
    assert (caller.status, project.executions) == (2, 0)
    assert "has no name" in caller.err


def test_a_machine_wide_lock_that_cannot_be_taken_is_not_narrowed(project):
    env = {"SINGLE_FLIGHT_HOME": str(project.write("file", "") / "cache")}
    caller = project.run(job(project, "other", lock="db"), env=env)
    assert (caller.status, project.executions) == (2, 0)
    assert "cannot take lock db" in caller.err
    assert "SINGLE_FLIGHT_HOME" in caller.err
    all_pass([project.run(job(project, "other", lock="worktree:db"), env=env)])


def test_the_dead_leave_nothing_in_the_queue(project):
    holder = running(project, "holder", lock="db")
    killed = waiting(project, "killed", lock="db")
    killed.process.kill()
    killed.finish()
    project.release("holder")
    all_pass([holder])
    all_pass([project.run(job(project, "unrelated"))])
    assert list(project.folder.glob("**/queue/*")) == []
