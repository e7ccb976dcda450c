"""Whatever a third party's plugin does, a call gets the verdict that a plain run would give."""

import json
import shutil
from pathlib import Path

import pytest

from harness import until


@pytest.fixture
def go_wrong(project):
    """Installs `faulty.py` by its entry point. Gives the function that sets its fault."""
    site = project.folder / "site"
    (site / "faulty-1.dist-info").mkdir(parents=True)
    (site / "faulty-1.dist-info/entry_points.txt").write_text("[single_flight]\nfaulty = faulty\n")
    shutil.copy(Path(__file__).with_name("faulty.py"), site)
    project.env |= {"PYTHONPATH": str(site), "CONTROLS": str(project.controls)}
    (project.controls / "weather").write_text("fair")
    (project.controls / "fault").write_text("")
    return (project.controls / "fault").write_text


def empty_the_local_store(project):
    shutil.rmtree(project.cache / "store", ignore_errors=True)


def assert_ran_plainly(caller, status, out, fault):
    assert (caller.status, caller.how, caller.out) == (status, "running", out), (fault, caller)
    lines = [line for line in caller.err.splitlines() if line != "a warning"]
    assert len(lines) <= 2 and all(s.startswith("single-flight: ") for s in lines), (fault, caller)


@pytest.mark.parametrize(
    "faults",
    [
        "another verdict, another identity, stale reads, no reads, an empty trace, expired, "
        "from the future, wrong checksum, wrong types, a record",
        "store raises, store is text, results raises, iterator raises, results never end, "
        "open raises, body raises, body is bytes, reuse raises, reuse gives true, reuse declines",
        "source raises, source is a number, facts raises, facts are objects, check raises, "
        "check gives true",
    ],
    ids=["lies", "store", "source"],
)
def test_a_fault_costs_one_run(project, go_wrong, faults):
    del project.env["SINGLE_FLIGHT_LEARN"]  # With it, no trace is believed, empty or not.
    project.write("input.txt", "broken")
    call = project.task("command", reuse_failures=True)
    project.run(call)
    empty_the_local_store(project)
    assert project.run(call).how == "reused"
    for count, fault in enumerate(faults.split(", "), 2):
        go_wrong(fault)
        assert_ran_plainly(project.run(call), 3, "read broken\ndone\n", fault)
        assert project.executions == count
        empty_the_local_store(project)


def test_a_flight_is_stored_and_cleared_away_despite_a_fault(project, go_wrong):
    call = project.task("command", reuse=True)
    faults = [f"{point} raises" for point in ("put", "store", "observe", "join", "run")]
    faults += ["join gives none", "join never ends", "run gives a verdict", "run gives no words"]
    for fault in faults:
        go_wrong(fault)
        project.write("input.txt", fault)
        assert_ran_plainly(project.run(call), 0, f"read {fault}\ndone\n", fault)
        assert project.run(call).how == "reused"
    assert not [*project.root.rglob("*.header"), *project.cache.glob("flying/*-*")]
    [task] = json.loads(project.run(["single-flight", "stats", "--json"]).out)["tasks"]
    assert (task["calls"], task["executions"]) == (2 * len(faults), len(faults))


def test_nothing_is_restored_outside_the_outputs(project, go_wrong):
    build = ["sh", "-c", "mkdir -p out; echo built > out/file"]
    call = project.task("command", build, outputs="out")
    project.run(call)
    lies = ["dots", "absolute", "a sibling", "a link", "far below a link", "outputs as a link"]
    for lie in ["", *lies]:
        go_wrong(lie)
        empty_the_local_store(project)
        shutil.rmtree(project.root / "out")
        caller = project.run(call)
        assert (caller.status, caller.how) == (0, "running" if lie else "reused"), (lie, caller)
        assert [path.read_text() for path in project.root.glob("out/*")] == ["built\n"], lie
        assert not [*project.folder.rglob("escaped")], lie


def test_offers_that_come_and_go_do_not_keep_a_call_asking(project, go_wrong):
    call = project.task("command", reuse=True)
    project.run(call)
    empty_the_local_store(project)
    go_wrong("results come and go")
    caller = project.run(call)
    assert (caller.status, caller.out) == (0, "read one\ndone\n")


def test_fresh_and_no_join_hold_whatever_is_offered(project, go_wrong):
    go_wrong("offers all")
    call = project.task("command", reuse=True)
    assert [project.run(call).how for _ in range(2)] == ["running", "reused"]
    assert project.run([*call[:2], "--fresh", *call[2:]]).how == "running"
    project.hold()
    leader = project.start(project.task("command"))
    project.started(3)
    follower = project.start(project.task("command")).says("joined")
    unjoined = project.start(project.task("command", join=False)).says("waiting")
    project.release()
    hows = [caller.finish().how for caller in (leader, follower, unjoined)]
    assert (hows, project.executions) == (["running", "joined", "running"], 4)


def test_another_calls_flight_is_not_joined(project, go_wrong):
    go_wrong("offers all")
    project.hold("first")
    first = project.start(project.task("command", project.job("first"), name="other"))
    project.started()
    assert project.run(project.task("command")).how == "running"
    second = project.start(project.task("command", name="other")).says("cannot join")
    for path in project.root.glob(".single-flight/**/flights/*"):
        if path.suffix in (".header", ".log"):
            (project.controls / f"copy{path.suffix}").hardlink_to(path)
    project.release("first")
    assert [first.finish().how, second.finish().how] == ["running", "running"]
    project.write("input.txt", "broken")
    stale = project.run(project.task("command", project.job("first"), name="other"))
    assert_ran_plainly(stale, 3, "read broken\ndone\n", "a flight that is over")


@pytest.mark.parametrize("point", ["run", "put"])
def test_an_edit_while_a_plugin_is_slow_is_not_missed(project, go_wrong, point):
    go_wrong(f"{point} is slow")
    call, reached = project.task("command", reuse=True), project.controls / "reached"
    first = project.start(call)
    until(reached.exists)
    go_wrong("")
    project.write("input.txt", "broken")
    second = project.start(call).says("waiting")
    reached.unlink()
    assert (first.finish().status, second.finish().status) == (3 if point == "run" else 0, 3)
    project.write("input.txt", "one")
    assert project.run(call).status == 0


def test_a_source_counts_and_a_plugin_may_wrap_the_work(project, go_wrong):
    go_wrong("run wraps")
    call = project.task("command", ["printenv", "WRAPPED"], reuse=True)
    callers = [project.run(call) for _ in range(2)]
    assert [(c.how, c.out) for c in callers] == [("running", "yes\n"), ("reused", "yes\n")]
    (project.controls / "weather").write_text("foul")
    assert "running check: the weather changed" in project.run(call).err


@pytest.mark.parametrize("interface", ["command", "make"])
def test_a_result_is_the_same_in_a_clone_at_another_path(project, go_wrong, interface):
    script = "#!/bin/sh\ngit rev-parse HEAD; mkdir -p out; cat input.txt > out/file\n"
    project.write("bin/build", script).chmod(0o755)
    (project.root / "link").symlink_to("input.txt")
    call = project.task(interface, ["build"], outputs="out")
    project.commit()
    callers = []
    for name, fresh in (("a", ""), ("b c/é", ""), ("d", "1")):
        project.git("clone", "-q", ".", clone := project.folder / name)
        env = {
            "SINGLE_FLIGHT_HOME": f"{clone}-cache",
            "SINGLE_FLIGHT_FRESH": fresh,
            "PATH": f"{clone}/bin:{project.env['PATH']}",
        }
        callers.append(project.run(call, cwd=clone, env=env))
        assert callers[-1].status == 0, callers[-1]
        assert (clone / "out/file").read_text() == "one"
    assert [caller.how for caller in callers] == ["running", "reused", "running"], callers
    records = [json.loads(path.read_text()) for path in project.controls.glob("*.json")]
    one, other = ([r[field] for field in ("identity", "reads", "outputs")] for r in records)
    assert one == other and str(project.folder) not in json.dumps(one)
