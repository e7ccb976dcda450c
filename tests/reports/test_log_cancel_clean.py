import os
import subprocess
import sys

import pytest

from harness import is_running, until

LOG = ["single-flight", "log", "check"]


@pytest.mark.parametrize("reuse", [True, False])
def test_log_shows_the_current_output_and_then_the_last(project, report, reuse):
    project.hold()
    caller = project.start(project.task("function", reuse=reuse)).says("a warning")
    now = project.run(LOG)
    assert sorted(now.out.splitlines()) == ["a warning", "read one"] and "running" in now.err
    follower = project.start([*LOG, "-f"]).says("a warning")
    project.release()
    assert follower.finish().out == now.out + "done\n"
    assert (follower.status, follower.err) == (0, "single-flight: check: passed\n")
    caller.finish()
    assert report("log", "check") == {"task": "check", "verdict": "passed", "output": follower.out}


def test_output_that_is_not_stored_is_deleted_by_a_flight_an_hour_later(project):
    project.run(project.task("command"))
    [log] = project.cache.glob("logs/*")
    os.utime(log, (0, log.stat().st_mtime - 3601))
    project.run(project.task("command", ["true"], name="other", reuse=True))
    assert not log.exists()
    assert "is not kept" in project.run(LOG).err


def test_a_reader_of_the_log_keeps_no_flight_going(project):
    project.hold()
    caller = project.start(project.task("command")).says("read one")
    reader = project.start([*LOG, "-f"]).says("read one")
    caller.process.kill()
    assert "check: lost" in reader.finish().err
    assert not is_running(project.started())


def test_output_stays_text(project):
    noisy = rb"\x1b[31m[bold]red\x1b[0m\x1b]52;c;eA==\x07 \x07\xc2\x9b2J\xff\r\n1%\r2%\tcaf\xc3\xa9"
    program = f"import os; os.write(1, b'{noisy.decode()}')"
    project.run(project.task("command", [sys.executable, "-c", program]))
    assert project.run(LOG).out == "[bold]red \\x07\\x9b2J\\xff\n1%\n2%\tcafé"


def test_cancel_stops_a_flight_and_tells_its_callers(project, report, interface):
    call = project.task(interface, reuse=True, reuse_failures=True)
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    found = report("cancel", "check")
    assert found == {"task": "check", "verdict": "cancelled", "callers": 2, "queued": 0}
    assert not is_running(project.started())
    for caller in callers:
        assert caller.finish().status and "check was cancelled" in caller.err
    assert (project.executions, report("log", "check")["verdict"]) == (1, "cancelled")
    assert report("explain", "check")["action"] == "run"


def test_cancel_stays_in_its_worktree_and_mentions_the_queue(project):
    call, other = project.task("command"), project.worktree("other")
    project.hold()
    project.start(call).says("read one")
    refused = project.run(["single-flight", "cancel", "check"], cwd=other)
    assert refused.status == 1 and f"the one in {project.root}" in refused.err
    project.write("input.txt", "two")
    waiter = project.start(call).says("waiting")
    done = project.run(["single-flight", "cancel", "check"])
    assert "told 1 caller; 1 in the queue will start it again" in done.err
    project.release()
    assert (waiter.finish().status, waiter.out) == (0, "read two\ndone\n")


def test_a_flight_is_seen_and_cancelled_after_its_state_has_gone(project, report):
    project.hold()
    caller = project.start(project.task("command")).says("read one")
    (project.root / ".single-flight").rename(project.folder / "gone")
    until(lambda: report("status")["flights"])
    assert report("cancel", "check")["verdict"] == "cancelled"
    assert "check was cancelled" in caller.finish().err


def test_clean_frees_results_and_leaves_flights_and_history(project, report):
    done = project.task("command", project.job("done"), name="done", reuse=True)
    project.run(done)
    call = project.task("command", reuse=True)
    project.hold("job")
    callers = [project.start(call).says("read one")]
    [result] = project.cache.glob("store/*/*")
    size, draft = result.stat().st_size, result.with_suffix(".draft")
    draft.touch()
    freed = report("clean")
    assert freed["results"] == 1 and freed["bytes"] > size
    assert not list(project.root.glob(".single-flight/*/tasks/done-*/*.manifest"))
    assert draft.exists() and not result.exists()
    assert "is not kept" in project.run(["single-flight", "log", "done"]).err
    callers.append(project.start(call).says("read one"))
    project.release("job")
    assert [(c.finish().how, c.status) for c in callers] == [("running", 0), ("joined", 0)]
    assert [project.run(each).how for each in (call, done)] == ["reused", "running"]
    assert sum(task["calls"] for task in report("stats")["tasks"]) == 5


def test_clean_takes_nothing_from_a_replay_under_way(project, report):
    call = project.task("command", [sys.executable, "-c", "print('x' * 5_000_000)"], reuse=True)
    project.run(call)
    reader = project.start(call, stdout=subprocess.PIPE).says("reused")
    assert report("clean")["results"] == 1
    assert len(reader.process.communicate()[0]) == 5_000_001
    assert reader.status == 0
