"""Damaged state, deleted state and a full disk cost at most a rerun."""

import random
import shlex
import shutil
import sys

import pytest

from harness import need, until

both_kinds = pytest.mark.parametrize("interface", ["function", "command"])


def state_files(project):
    tops = (project.root / ".single-flight", project.cache)
    return sorted(path for top in tops for path in top.rglob("*") if path.is_file())


@pytest.mark.parametrize("damage", ["empty", "cut", "flip", "noise"])
def test_damaged_state_costs_a_rerun(project, damage):
    call = project.task("command", reuse=True)
    project.run(call)
    draw = random.Random(4)
    for path in state_files(project):
        data = path.read_bytes()
        cut = draw.randrange(len(data) or 1)
        flipped = data[:cut] + bytes(byte ^ 1 for byte in data[cut : cut + 1]) + data[cut + 1 :]
        ways = {"empty": b"", "cut": data[:cut], "flip": flipped, "noise": draw.randbytes(200)}
        path.write_bytes(ways[damage])
    for how in ("running", "reused"):
        caller = project.run(call)
        assert (caller.how, caller.status, caller.out) == (how, 0, "read one\ndone\n")
    assert project.git("status", "--porcelain") == ""


@both_kinds
def test_a_log_cut_short_in_flight_costs_a_rerun_and_no_output(project, interface):
    call = project.task(interface, reuse=True)
    project.hold()
    callers = [project.start(call).says("read one").says("a warning") for _ in range(2)]
    (log,) = project.root.rglob("*.log")
    log.write_bytes(b"")
    project.release()
    for caller in callers:
        assert (caller.finish().status, caller.out) == (0, "read one\ndone\n")
        assert "damaged log" in caller.err
    assert project.executions == 2


@both_kinds
@pytest.mark.parametrize("gone", ["worktree", "cache", "worktree and cache"])
def test_deleting_state_in_flight_starts_no_second_copy(project, interface, gone):
    call = project.task(interface, reuse=True)
    project.commit()
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    processes = project.processes()
    for process in processes:  # So that none of them can put anything back in time.
        process.suspend()
    if "worktree" in gone:
        project.git("clean", "-fdxq")
    if "cache" in gone:
        shutil.rmtree(project.cache)
    callers.append(project.start(call, env={"OTHER": "1"}).says("waiting for task check"))
    for process in processes:
        process.resume()
    project.release()
    assert {(caller.finish().status, caller.out) for caller in callers} == {(0, "read one\ndone\n")}
    assert [event for event, _, _ in project.journal] == ["start", "end"] * 2
    assert project.git("status", "--porcelain") == ""


def test_a_flight_puts_no_file_back_while_its_state_is_being_deleted(project):
    call = project.task("command")
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    top = project.root / ".single-flight"
    for number in range(1500):  # They keep git busy for longer than a keeper's tick.
        (top / f"spare-{number}").mkdir()
    project.git("clean", "-fdxq", ".single-flight")
    until(lambda: list(top.glob("*/tasks/*/lock")))
    project.release()
    assert [caller.finish().status for caller in callers] == [0, 0]


def test_a_machine_wide_lock_outlasts_the_cache_folder(project):
    project.hold()
    project.start(project.task("command", name="a", lock="store:shared")).says("read one")
    for process in project.processes():
        process.suspend()
    shutil.rmtree(project.cache)
    shutil.rmtree(project.root / ".single-flight")
    for lock, status in [("store", 75), ("store:shared", 0)]:
        assert project.run(project.task("command", ["true"], lock=lock, wait=0)).status == status


def on_small_disks(project, limit):
    """What runs a caller where both state folders are file systems with a limit."""
    folders = [project.root / ".single-flight", project.cache]
    script = ""
    for folder in folders:
        folder.mkdir()
        script += f"mount -t tmpfs -o {limit},mode=700 tmpfs {shlex.quote(str(folder))} && "
    holder = project.start([need("unshare"), "-rm", "sh", "-c", f"{script} echo up; sleep 600"])
    enter = [need("nsenter"), f"--target={holder.says('up').pid}", "--user", "--mount"]
    return [*enter, "--preserve-credentials", f"--wd=/proc/{holder.pid}/cwd"]


@both_kinds
def test_a_disk_that_fills_in_flight_loses_nobody_any_output(project, interface):
    script = f"{shlex.join(project.job())}; seq 200000; exit 3"
    call = project.task(interface, ["sh", "-c", script], reuse=True, reuse_failures=True)
    call = [*on_small_disks(project, "size=256k"), *call]
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    project.release()
    whole = "read one\ndone\n" + "".join(f"{number}\n" for number in range(1, 200001))
    assert (leader.finish().status, follower.finish().status) == (3, 3)
    assert leader.out == follower.out == whole
    assert "not stored: the disk is full" in leader.err
    assert "a full disk; running check again" in follower.err


@both_kinds
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a lock without a file")
def test_where_no_file_can_be_made_calls_still_run_one_at_a_time(project, interface):
    call = [*on_small_disks(project, "nr_inodes=1"), *project.task(interface, reuse=True)]
    project.hold()
    callers = [project.start(call).says("read one"), project.start(call).says("waiting")]
    project.release()
    assert {(caller.finish().status, caller.out) for caller in callers} == {(0, "read one\ndone\n")}
    assert [event for event, _, _ in project.journal] == ["start", "end"] * 2

    project.hold()
    project.start(call).says("read one").process.kill()
    until(lambda: not project.keepers())
