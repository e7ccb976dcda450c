"""Output is bytes, is streamed, and waits for no reader."""

import contextlib
import gzip
import os
import pickle
import random
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from harness import is_running, need, until
from single_flight.output.binding import PathBinding
from single_flight.output.playback import Playback


def test_any_bytes_reach_every_caller_unchanged(project, interface):
    data = random.Random(1).randbytes(300_000)
    if interface == "invoke":  # invoke itself decodes what it passes on.
        data = "é\r\n\x00\x1b[6n".encode() * 30_000
    (project.root / "data").write_bytes(data)
    script = f"{shlex.join(project.job())} >/dev/null; cat data"
    call = project.task(interface, ["sh", "-c", script], reuse=True)
    project.hold()
    callers = [project.start(call).says("a warning") for _ in range(2)]
    project.release()
    callers.append(callers[0].finish() and project.run(call))
    assert [caller.finish().how for caller in callers] == ["running", "joined", "reused"]
    assert callers[0].out_bytes == callers[1].out_bytes == callers[2].out_bytes
    assert interface == "invoke" or callers[0].out_bytes == data


@pytest.mark.parametrize("interface", ["function", "command"])
@pytest.mark.parametrize("who", [0, 1], ids=["leader", "follower"])
@pytest.mark.parametrize("reader", ["stalls", "closes"])
def test_a_bad_reader_affects_nobody_else(project, interface, who, reader):
    call = project.task(interface, ["sh", "-c", f"{shlex.join(project.job())}; seq 300000"])
    project.hold()
    pipes = [{"stdout": subprocess.PIPE} if place == who else {} for place in range(2)]
    callers = [project.start(call, **pipe).says("a warning") for pipe in pipes]
    with callers[who].process.stdout as pipe:
        if reader == "closes":
            pipe.close()
        project.release()
        other = callers[1 - who].finish()
        assert other.status == 0 and other.out.endswith("\n299999\n300000\n")
        assert project.executions == 1
        assert project.run(call).status == 0
        if reader == "stalls":
            assert pipe.read() == other.out_bytes
    callers[who].finish()


def test_head_ends_a_flight_that_nobody_else_follows(project):
    call = shlex.join(project.task("command", ["sh", "-c", "while echo y; do sleep 0.01; done"]))
    caller = project.run(["sh", "-c", f"{call} | head -1"])
    assert caller.out == "y\n" and "Traceback" not in caller.err
    until(lambda: not project.processes())


def test_ctrl_c_spares_the_caller_a_long_backlog(project):
    script = f"head -c 9000000 /dev/zero; {shlex.join(project.job())}"
    project.hold()
    caller = project.start(project.task("command", ["sh", "-c", script]), stdout=subprocess.PIPE)
    project.started()
    caller.process.send_signal(signal.SIGINT)
    assert len(caller.process.communicate()[0]) < 1_000_000
    assert caller.status == -signal.SIGINT


def test_a_function_times_out_while_its_leaders_reader_is_stalled(project):
    project.write(
        "check.py",
        """
        import time
        from single_flight import single_flight

        @single_flight(timeout=0.5)
        def check():
            print("x" * 1_000_000)
            time.sleep(600)

        check()
        """,
    )
    leader = project.start([sys.executable, "check.py"], stdout=subprocess.PIPE).says("running")
    assert project.run(project.task("command")).status == 0
    leader.process.communicate()
    assert leader.status == 124


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize(("interface", "size"), [("function", 1 << 28), ("command", 1 << 30)])
def test_a_flood_is_delivered_in_little_memory_and_not_stored(project, interface, size):
    first, last = (shlex.join(project.job(label)) for label in ("first", "last"))
    script = f"{first} >&2; head -c {size} /dev/zero; echo flooded >&2; {last} >&2"
    call = shlex.join(project.task(interface, ["sh", "-c", script], reuse=True))
    project.hold("first")
    project.hold("last")
    callers = [project.start(["sh", "-c", f"{call} | wc -c"]).says("read one") for _ in range(2)]
    project.release("first")
    for caller in callers:
        caller.says("flooded")
    peaks = []
    for process in project.processes():
        with (
            contextlib.suppress(psutil.Error, OSError),
            open(f"/proc/{process.pid}/status") as file,
        ):
            peaks += [int(row.split()[1]) * 1024 for row in file if row.startswith("VmHWM")]
    print(f"highest peak: {max(peaks) / 1e6:.0f} MB")
    assert len(peaks) >= 3 and max(peaks) < 60e6
    project.release("last")
    for caller in callers:
        assert int(caller.finish().out) == size
        assert "not stored: its output is over 128" in caller.err
    until(lambda: not list(project.root.rglob("*.log")))


MERGE = {"stderr": subprocess.STDOUT}


def own_lines(caller):
    return [row for row in caller.finish().out.splitlines() if not row.startswith("single-flight")]


@pytest.mark.parametrize("interface", ["function", "command"])
def test_each_caller_gets_the_streams_in_order_or_apart(project, interface):
    script = "for n in $(seq 200); do echo out $n; echo err $n >&2; done"
    call = project.task(interface, ["sh", "-c", script], reuse=True)
    both = [f"{stream} {n}" for n in range(1, 201) for stream in ("out", "err")]
    for again in (False, True):
        merged, apart = project.run(call, **MERGE), project.run(call)
        assert own_lines(merged) == both and own_lines(apart) == both[::2]
        assert ("reused" in merged.out) == (apart.how == "reused") == again


def test_a_flight_whose_order_is_known_serves_a_caller_with_one_stream(project):
    script = f"echo first >&2; {shlex.join(project.job())} >/dev/null 2>&1; echo second"
    call = project.task("command", ["sh", "-c", script], reuse=True)
    project.hold()
    project.start(call).says("first\n")
    follower = project.start(call, **MERGE).says("joined")
    project.release()
    assert own_lines(follower) == own_lines(project.run(call, **MERGE)) == ["first", "second"]
    assert project.executions == 1


def test_binary_output_that_holds_its_folder_stays_in_its_worktree(project):
    dump = "import os, pickle; os.write(1, pickle.dumps(os.getcwd()))"
    script = f"{shlex.join(project.job())} >&2; {shlex.join([sys.executable, '-c', dump])}"
    call = project.task("command", ["sh", "-c", script], reuse=True)
    roots = [project.root, project.worktree("a-longer-name")]
    project.hold()
    callers = [project.start(call, cwd=root).says("read one") for root in roots]
    assert callers[1].how == "joined"
    project.release()
    callers = [caller.finish() for caller in callers] + [project.run(call, cwd=r) for r in roots]
    assert [pickle.loads(caller.out_bytes) for caller in callers] == [*map(str, roots)] * 2
    assert project.executions == 2


@pytest.mark.parametrize(
    ("output", "bound"),
    [
        (b"/work/app/a.py:12: error\n3 failed in /work/app\n", False),
        ("\x1b[31m✓ /work/app/é.ts\x1b[0m →/work/app".encode(), False),
        (b'{"file":"/work/app/a.py","line":14}', False),
        (b"\0\1\2 no path", False),
        (b"\0" + b"x" * 5000 + b"/work/app", True),
        (b"\x81\xa1p\xa9/work/app", True),
        (gzip.compress(b"/work/app" * 9), True),
        (b'Content-Length: 17\r\n\r\n{"p":"/work/app"}', True),
        (b"12:in /work/app,", True),
        (b"d4:path9:/work/appe", True),
        (b"$9\r\n/work/app\r\n", True),
        (b"0011in /work/app\n0000", True),
        (b'a:1:{i:0;s:9:"/work/app";}', True),
    ],
    ids=range(13),
)
def test_only_plain_text_has_its_paths_rewritten(output, bound):
    for size in (3, len(output)) if not output.startswith(b"\x1f") else [len(output)]:
        binding = PathBinding("/work/app")
        for at in range(0, len(output), size):
            binding.feed(1, output[at : at + size])
        assert binding.bound == bound


@pytest.mark.parametrize("interface", ["function", "command"])
def test_a_daemon_goes_on_printing_and_nothing_of_ours_outlasts_it(project, interface):
    daemon = f"{shlex.join(project.job())} && seq 300000 && seq 300000 >&2 && touch ../printed"
    project.hold()
    assert project.run(project.task(interface, ["sh", "-c", f"({daemon}) &"])).status == 0
    job = project.started()
    readers = until(lambda: readers_of(job))
    assert project.run(project.task("command", ["true"], wait=0)).status == 0
    project.release()
    until((project.folder / "printed").exists)
    until(lambda: not any(map(is_running, readers)))


def readers_of(pid):
    """The processes whose standard input is another's standard output."""
    if sys.platform != "linux":
        pytest.skip("descriptors are read from /proc")
    pipe, found = os.readlink(f"/proc/{pid}/fd/1"), []
    for each in psutil.pids():
        with contextlib.suppress(OSError):
            found += [each] if os.readlink(f"/proc/{each}/fd/0") == pipe else []
    return found


def test_the_log_gives_way_to_a_task_that_needs_the_disk(project):
    sandbox = [need("bwrap"), "--dev-bind", "/", "/", "--size", str(24 << 20), "--tmpfs"]
    disk = project.folder / "disk"
    disk.mkdir()
    script = f"head -c 20000000 /dev/zero; head -c 23000000 /dev/zero > {shlex.quote(str(disk))}/f"
    call = project.task("command", ["sh", "-c", script])
    caller = project.run(
        [*sandbox, disk, "--chdir", disk, *call], env={"SINGLE_FLIGHT_HOME": str(disk / "cache")}
    )
    assert (caller.status, len(caller.out_bytes)) == (0, 20_000_000), caller.err


class Screen:
    def __init__(self, terminal):
        self.shown = b""
        self.terminal = lambda stream: terminal

    def write(self, stream, data):
        self.shown += data


@pytest.mark.parametrize("seed", range(20))
def test_playback_drops_the_same_codes_wherever_the_output_is_cut(seed):
    draw = random.Random(seed)
    text = [b"plain", b"\r", b"\n", "é".encode()]
    styles = [b"\x1b[1;31m", b"\x1b[K", b"\x1b[?25l", b"\x1b]0;title\x07", b"\x1b]8;;u\x1b\\"]
    queries = [b"\x1b[6n", b"\x1b[c", b"\x1b[>0c", b"\x1b]11;?\x07", b"\x1b[18t", b"\x1b[?2026$p"]
    queries += [b"\x1bP+q544e\x1b\\", b"\x1b[?u", b"\x1b[>q", b"\x1b[?4m"]
    parts = draw.choices(text + styles + queries, k=100)
    for terminal, kept in [(1, text + styles), (None, text)]:
        screen, rest = Screen(terminal), b"".join(parts)
        playback = Playback(screen, [1], {})
        while rest:
            size = draw.randint(1, 9)
            playback.write(1, rest[:size])
            rest = rest[size:]
        playback.flush()
        assert screen.shown == b"".join(part for part in parts if part in kept)
