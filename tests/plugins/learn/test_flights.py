"""What happens around a traced flight while it runs."""

import shlex
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
UNTRACED = {"SINGLE_FLIGHT_LEARN": "0"}


@pytest.fixture(autouse=True)
def traced(project):
    del project.env["SINGLE_FLIGHT_LEARN"]
    project.write("README.md", "one")


def before_the_job(project, script, **options):
    command = ["sh", "-c", f"{script}; exec {shlex.join(project.job())}"]
    return project.task("command", command, reuse=True, **options)


@pytest.mark.parametrize("interface", ["command", "invoke"])
def test_an_edit_to_an_unread_file_costs_nothing(project, interface):
    call = project.task(interface, reuse=True)
    project.hold()
    callers = [project.start(call).says("read one")]
    callers.append(project.start(call, env=UNTRACED).says("joined"))
    project.write("README.md", "two")
    callers.append(project.start(call).says("waiting"))
    project.release()
    assert [each.finish().how for each in callers] == ["running", "joined", "reused"]
    assert project.executions == 1 and all("done" in each.out for each in callers)


def test_an_edit_to_a_read_file_is_not_stored(project):
    call = project.task("command", reuse=True)
    project.hold()
    project.start(call).says("read one")
    early = project.start(call).says("joined")
    project.write("input.txt", "two")
    project.write("README.md", "two")
    project.release()
    assert early.finish().how == "joined"
    again = project.run(call)
    assert "read two" in again.out and "input.txt changed" in again.err
    assert "README" not in again.err


def test_a_follower_is_not_told_of_an_outside_file_as_it_was(project):
    project.write("../outside.txt", "old")
    call = before_the_job(project, "cat $(echo ..)/outside.txt")
    project.hold()
    project.start(call).says("read one")
    project.write("../outside.txt", "new")
    follower = project.start(call).says("joined")
    project.write("README.md", "two")
    project.release()
    assert "newread one" in follower.finish().out


def test_followers_share_a_flight_that_rewrites_what_it_read(project):
    project.write("../count", "")
    call = before_the_job(project, "cd ..; cat count; echo 1 > count; cd project")
    project.hold()
    project.start(call).says("read one")
    follower = project.start(call).says("joined")
    project.release()
    assert follower.finish().how == "joined" and project.executions == 1


def test_other_worktrees_wait_and_are_checked_against_the_whole_record(project):
    call = before_the_job(project, "grep -q two input.txt && cat extra.txt")
    project.write("extra.txt", "ours ")
    project.run(call)
    project.write("input.txt", "two")
    served, unserved = project.worktree("served"), project.worktree("unserved")
    (served / "README.md").write_text("two")
    (unserved / "extra.txt").write_text("theirs ")  # The last flight did not read it.
    project.hold()
    project.start(call).says("read two")
    callers = [project.start(call, cwd=root).says("should serve") for root in (served, unserved)]
    project.release()
    assert [each.finish().out for each in callers] == [
        "ours read two\ndone\n",
        "theirs read two\ndone\n",
    ]
    assert "extra.txt changed" in callers[1].err and project.executions == 3


@pytest.mark.parametrize("program", ["chmod u+w", "touch"])
def test_a_user_s_file_that_the_flight_only_marks_is_never_removed(project, program):
    script = f"mkdir -p dist; cp input.txt dist/app; {program} dist/*"
    call = project.task("command", ["sh", "-c", script], outputs="dist")
    project.run(call)
    notes = project.write("dist/notes", "mine")
    for source in ("two", "one"):
        project.write("input.txt", source)
        assert project.run(call).status == 0 and notes.read_text() == "mine"


def test_another_program_s_file_is_no_output(project):
    call = before_the_job(project, "mkdir -p dist; cp input.txt dist/app", outputs="dist")
    project.hold()
    leader = project.start(call).says("read one")
    notes = project.write("dist/notes.txt", "private words")
    project.release()
    leader.finish()
    assert not any(
        b"private words" in path.read_bytes() for path in project.cache.glob("store/*/*")
    )
    project.write("input.txt", "two")
    project.run(call)
    project.write("input.txt", "one")
    assert project.run(call).how == "reused" and notes.exists()
    assert (project.root / "dist/app").read_text() == "one"
    notes.unlink()
    assert project.run(call).status == 0 and not notes.exists()
