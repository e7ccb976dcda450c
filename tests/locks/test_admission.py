"""Flights share the machine by measured memory, and by `slots`."""

import sys

import pytest

from harness import until
from locks.calls import all_pass, job, most_at_once, run, running, starts
from single_flight.engine.context import open_workspace
from single_flight.locks.tickets import read_queue
from single_flight.locks.usage import Used, record_usage
from single_flight.system.processes import cgroup_room

MB = 1000**2


def hungry(project, size):
    """The job, in a process that has first filled so many bytes."""
    script = f"import subprocess as s, sys; data = b'x' * {size}; sys.exit(s.call(sys.argv[1:]))"
    return [sys.executable, "-S", "-c", script, *project.job()]


def edited_worktrees(project, count):
    folders = [project.worktree(f"tree{number}") for number in range(count)]
    for folder in folders:
        (folder / "input.txt").write_text(folder.name)
    return folders


def resident(project):
    return sum(size for p in project.processes() if (size := p.memory_info().rss) > 300 * MB)


def test_eight_worktrees_stay_inside_a_budget_and_use_its_room(project):
    project.write("single-flight.toml", 'memory = "1GB"')
    folders = edited_worktrees(project, 8)
    call = run("check", hungry(project, 400 * MB), reuse=True)
    all_pass([project.start(call, cwd=folder) for folder in folders])  # Together, and unmeasured.
    project.env["SINGLE_FLIGHT_FRESH"] = "1"
    project.hold()
    callers = [project.start(call, cwd=folder).says("read tree") for folder in folders[:2]]
    callers += [project.start(call, cwd=f).says("waiting for memory") for f in folders[2:]]
    assert 800 * MB < resident(project) < 1000 * MB
    assert "place 6 in the queue" in callers[-1].err
    assert (project.executions, most_at_once(project)) == (10, 2)

    for waiter in callers[2:]:
        waiter.process.kill()
    roomy = {"SINGLE_FLIGHT_MEMORY": "4GB"}
    callers[2:] = [project.start(call, cwd=folder, env=roomy) for folder in folders[2:]]
    project.started(16)
    project.release()
    all_pass(callers)
    assert most_at_once(project) == 8


def test_a_call_runs_alone_until_it_has_been_measured(project):
    project.env["SINGLE_FLIGHT_MEMORY"] = "6GiB"
    folders = edited_worktrees(project, 3)
    call = run("check", ["sh", "-c", 'exec "$@" "$(cat input.txt)"', "-", *project.job()[:-1]])
    for folder in folders:
        project.hold(folder.name)
    callers = [project.start(call, cwd=folders[0]).says("read ")]
    callers += [project.start(call, cwd=f).says("first flight to be measured") for f in folders[1:]]
    project.release("tree0")
    project.started(3)
    project.release("tree1")
    project.release("tree2")
    all_pass(callers)
    assert most_at_once(project) == 2


def test_a_task_that_does_not_fit_runs_when_nothing_else_does(project):
    project.env["SINGLE_FLIGHT_MEMORY"] = "1MB"
    first = running(project, "first")
    second = project.start(job(project, "second")).says("waiting for memory (it needs 1 GiB)")
    project.release("first")
    all_pass([first, second])


def test_only_a_short_task_overtakes_a_large_one_and_it_starves_none(project, monkeypatch):
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    workspace = open_workspace(str(project.root))

    def known(label, seconds):  # A call that is not shared has no variant.
        record_usage(workspace, label, "", Used(20 * MB, seconds))
        return run(label, project.job(label), join=False)

    project.env["SINGLE_FLIGHT_MEMORY"] = "1GB"
    project.hold("first")
    project.hold("short")
    callers = [project.start(known("first", 60)).says("read ")]
    callers.append(project.start(job(project, "large")).says("waiting for memory"))
    callers.append(project.start(known("small", 60)).says("place 2"))
    callers.append(project.start(known("short", 0.1)).says("read "))
    project.release("first")
    all_pass(callers[:1])
    # Now only a short one is in the large one's way, so the next of its kind must wait.
    callers.append(project.start(known("late", 0.1)).says("place 3"))
    project.release("short")
    all_pass(callers)
    assert starts(project)[:3] == ["first", "short", "large"]


def test_the_memory_of_a_nested_flight_counts_for_the_outer_one(project, monkeypatch):
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    project.env["SINGLE_FLIGHT_MEMORY"] = "300MB"
    call = run("outer", run("inner", hungry(project, 200 * MB)))
    project.hold()
    first = project.start(call)
    site = open_workspace(str(project.root))
    until(lambda: any(t.task == "outer" and t.memory > 200 * MB for t in read_queue(site)[0]))
    project.release()
    all_pass([first])
    project.hold()
    project.start(call).says("read one")
    second = project.run(run("outer", ["true"], wait=0), cwd=project.worktree("two"))
    assert "waiting for memory" in second.err


@pytest.mark.parametrize("slots", [1, 2])
def test_slots_limit_a_task_across_worktrees_in_order_of_arrival(project, slots):
    callers = []
    for number, folder in enumerate(edited_worktrees(project, 6)):
        project.hold(str(number))
        caller = project.start(run("check", project.job(str(number)), slots=slots), cwd=folder)
        callers.append(caller.says("read" if number < slots else f"place {number - slots + 1} "))
    all_pass([project.run(job(project, "other", wait=0))])
    for number in range(6):
        project.release(str(number))
        project.started(min(number + slots + 2, 7))
    all_pass(callers)
    assert [label for label in starts(project) if label != "other"] == list("012345")
    assert most_at_once(project) == slots + 1  # With the other task.


@pytest.mark.parametrize(
    ("row", "folder", "names"),
    [
        ("0::/a/b", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/a/b",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_limit_of_any_cgroup_above_counts(tmp_path, row, folder, names):
    for group, limit in (("a", "1000"), ("a/b", "max")):
        path = tmp_path / folder / group
        path.mkdir(parents=True)
        (path / names[0]).write_text(f"{limit}\n")
        (path / names[1]).write_text("700\n")
        (path / "memory.stat").write_text(f"anon 500\n{names[2]} 200\n")
    assert cgroup_room(f"3:cpu:/\n{row}\n", str(tmp_path)) == [500]


@pytest.mark.parametrize(("free", "status"), [(1.5, 75), (2.5, 0)])
def test_with_no_budget_a_flight_must_fit_beside_what_others_may_still_claim(project, free, status):
    running(project, "first")  # It claims 1 GiB, and uses next to none of it.
    script = (
        "from single_flight import cli; from single_flight.system import processes; "
        f"processes.cgroup_room = lambda *_: [int({free} * 2**30)]; cli.main()"
    )
    caller = project.run([sys.executable, "-c", script, *job(project, "second", wait=0)[1:]])
    assert caller.status == status, caller
