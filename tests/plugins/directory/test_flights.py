"""Real callers under `locks = "directory"`."""

import contextlib
import json
import os
import shutil
import signal
import sys
import time

import pytest

from harness import REPOSITORY, is_running, until

SETTING = 'locks = "directory"\n'

# What a file system without kernel locks answers.
NO_FLOCK = """
import errno, fcntl
def flock(*arguments):
    raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = flock
"""


@pytest.fixture(autouse=True)
def without_kernel_locks(project):
    project.write("single-flight.toml", SETTING)
    (project.folder / "home/sitecustomize.py").write_text(NO_FLOCK)
    path = [str(project.folder / "home"), *filter(None, [project.env.get("PYTHONPATH")])]
    project.env["PYTHONPATH"] = os.pathsep.join(path)


@pytest.fixture
def with_kernel_locks(project, without_kernel_locks):
    (project.folder / "home/sitecustomize.py").unlink()


def owner_file(project):
    """That of the task's own lock. A call with `reuse` also holds a longer one, for its variant."""
    [file] = project.root.glob(f".single-flight/locks/task-check-{'?' * 16}.claims/*/owner.json")
    return file


def keeper(project):
    return json.loads(owner_file(project).read_text())["pid"]


def freeze_for_15_minutes(project):
    pid = keeper(project)
    os.kill(pid, signal.SIGSTOP)
    until(lambda: any(p.pid == pid and p.status() == "stopped" for p in project.processes()))
    for file in project.folder.glob("**/owner.json"):
        with contextlib.suppress(OSError):
            os.utime(file, (time.time() - 15 * 60,) * 2)
    return pid


@pytest.mark.parametrize("interface", ["command", "function"])
def test_callers_join_and_then_reuse(project, interface):
    call = project.task(interface, reuse=True)
    project.hold()
    callers = [project.start(call) for _ in range(5)]
    for caller in callers:
        caller.says("read one")
    project.release()
    assert [caller.finish().status for caller in callers] == [0] * 5
    assert sorted(caller.how for caller in callers) == ["joined"] * 4 + ["running"]
    again = project.run(call)
    assert (again.how, again.out, project.executions) == ("reused", "read one\ndone\n", 1)
    assert not [*project.folder.glob("**/queue/*"), *project.folder.glob("**/flights/*")]


def test_calls_that_do_not_join_take_turns(project):
    callers = [project.start(project.task("command", join=False)) for _ in range(6)]
    assert [caller.finish().status for caller in callers] == [0] * 6
    assert [event for event, _, _ in project.journal] == ["start", "end"] * 6


def test_a_waiter_times_out(project):
    project.hold()
    project.start(project.task("command", lock="db"))
    project.started()
    waiter = project.run(project.task("command", name="other", lock="db", wait="0.2s"))
    assert waiter.status == 75 and "lock db, held by check" in waiter.err
    assert project.executions == 1


def test_a_command_outlives_its_leader_and_deleted_state(project):
    project.hold()
    leader = project.start(project.task("command")).says("read one")
    follower = project.start(project.task("command")).says("read one")
    leader.process.kill()
    (project.root / ".single-flight").rename(project.folder / "deleted")
    shutil.rmtree(project.folder / "deleted")
    until(lambda: list(project.root.glob(".single-flight/locks/*/*/owner.json")))
    project.release()
    assert (follower.finish().status, project.executions) == (0, 1)


def test_a_killed_keeper_is_taken_over_at_once(project):
    project.hold()
    callers = [
        project.start(project.task("command", reuse=True)).says("read one") for _ in range(3)
    ]
    os.kill(keeper(project), signal.SIGKILL)
    project.started(2)
    assert not is_running(project.started(1))
    for caller in callers:
        until(lambda: caller.err.count("a warning") == 2)  # noqa: B023
    project.release()
    assert [caller.finish().status for caller in callers] == [0] * 3
    assert project.executions == 2


def test_a_function_keeps_its_lock_when_its_keeper_is_killed(project):
    project.hold()
    leader = project.start(project.task("function")).says("read one")
    os.kill(keeper(project), signal.SIGKILL)
    assert project.run(project.task("command", wait="0.5s")).status == 75
    project.release()
    assert (leader.finish().status, project.executions) == (0, 1)


@pytest.mark.parametrize("ends_first", [False, True])
def test_a_replaced_owner_stops_its_flight(project, ends_first):
    project.hold("first")
    first = project.start(project.task("command", project.job("first")))
    job = project.started()
    frozen = freeze_for_15_minutes(project)
    elsewhere = {"SINGLE_FLIGHT_HOME": str(project.folder / "other-cache")}
    mount = as_another_mount(project)
    assert project.run(project.task("command"), env=elsewhere | mount).status == 0
    if ends_first:
        project.release("first")
        until(lambda: not is_running(job))
    os.kill(frozen, signal.SIGCONT)
    assert first.finish().status == 75
    assert "lost its task check, so it has no verdict" in first.err
    assert not is_running(job)


def as_another_mount(project):
    """The variables of a caller to whom the worktree has another inode, as in a virtual machine."""
    (project.controls / "mount").mkdir()
    (project.controls / "mount" / "sitecustomize.py").write_text(
        f"import os\nstat, root = os.stat, {str(project.root)!r}\n"
        "os.stat = lambda path, **more: stat('/' if path == root else path, **more)"
    )
    return {"PYTHONPATH": f"{project.controls}/mount{os.pathsep}{project.env['PYTHONPATH']}"}


@pytest.mark.parametrize("name", ["check", "other"])
def test_a_container_with_its_own_home_and_inodes_waits(project, name):
    project.hold()
    project.start(project.task("command", lock="worktree:deps"))
    project.started()
    env = {"SINGLE_FLIGHT_HOME": str(project.folder / "other-cache")} | as_another_mount(project)
    locks = ["worktree:deps"] if name == "other" else []
    container = project.start(project.task("command", name=name, lock=locks), env=env)
    container.says("waiting for")
    assert len(list(project.root.glob(".single-flight/*/queue"))) == 2 and project.executions == 1
    project.release()
    assert container.finish().status == 0


def test_state_that_is_not_ours_is_an_error(project):
    (project.root / ".single-flight").symlink_to(project.controls)
    caller = project.run(project.task("command"))
    assert (caller.status, project.executions) == (2, 0) and "as one user" in caller.err


def test_the_error_without_kernel_locks_names_the_setting(project):
    project.write("single-flight.toml", "")
    caller = project.run(project.task("command"))
    assert (caller.status, project.executions) == (2, 0)
    assert SETTING.strip() in caller.err and "Traceback" not in caller.err


@pytest.mark.usefixtures("with_kernel_locks")
class TestMixedSettings:
    @pytest.mark.parametrize("settings", [("", SETTING), (SETTING, "")])
    def test_the_later_caller_is_refused_and_harms_nothing(self, project, settings):
        call = project.task("command", inputs="input.txt")
        project.hold()
        project.write("single-flight.toml", settings[0])
        first = project.start(call).says("read one")
        project.write("single-flight.toml", settings[1])
        second = project.run(call)
        assert second.status == 2 and '"kernel"' in second.err and '"directory"' in second.err
        project.write("single-flight.toml", settings[0])
        third = project.start(call).says("joined")
        project.release()
        assert (first.finish().status, third.finish().status, project.executions) == (0, 0, 1)
        project.write("single-flight.toml", settings[1])
        assert project.run(call).status == 0

    def test_projects_are_refused_only_for_a_lock_that_both_want(self, project):
        other = project.worktree("other")
        (other / "single-flight.toml").unlink()
        project.hold("first")
        first = project.start(project.task("command", project.job("first"), lock="store"))
        job = project.started()
        assert project.run(project.task("command", name="other"), cwd=other).status == 0
        assert str(first.pid) in project.run(["single-flight", "status"], cwd=other).out
        freeze = keeper(project)
        os.kill(freeze, signal.SIGSTOP)
        for ticket in project.folder.glob("**/*.ticket"):
            os.utime(ticket, (0, 0))
        rival = project.run(project.task("command", name="other", lock="store"), cwd=other)
        assert rival.status == 2 and is_running(job)
        os.kill(freeze, signal.SIGCONT)
        project.release("first")
        assert first.finish().status == 0


def test_the_documented_provider_conforms(project):
    code = (REPOSITORY / "tests/plugins/directory/file_latch.py").read_text()
    project.write("test_mine.py", code)
    (project.folder / "home/sitecustomize.py").unlink()
    suite = project.run([sys.executable, "-m", "pytest", "-q", "test_mine.py"])
    assert suite.status == 0, suite
    project.write("mine.dist-info/entry_points.txt", "[single_flight]\nmine = test_mine\n")
    project.write("single-flight.toml", 'locks = "file"')
    call = project.task("function", reuse=True)
    assert [project.run(call).how for _ in range(2)] == ["running", "reused"]
