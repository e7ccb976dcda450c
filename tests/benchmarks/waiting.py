"""What waiting costs, and how soon the next holder of a lock starts."""

import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness import Project
from locks.calls import all_pass, run, running

WATCHED = 10  # Seconds.
STAMP = "import time; from single_flight import lock\nwith lock('db'): print(time.time())"
CALLS = {
    "command": lambda number: run(f"task{number}", ["date", "+%s.%N"], lock="db"),
    "block": lambda number: [sys.executable, "-c", STAMP],
    "memory": lambda number: run(f"task{number}", ["date", "+%s.%N"]),
}


def cpu(caller):
    """CPU seconds, finer than a clock tick where Linux gives them."""
    with contextlib.suppress(OSError):
        return int(Path(f"/proc/{caller.pid}/schedstat").read_text().split()[0]) / 1e9
    return sum(psutil.Process(caller.pid).cpu_times()[:2])


def measure(project, kind, count):
    """Every other waiter is a block, whose stamp is the last thing that it does with the lock."""
    project.env["SINGLE_FLIGHT_MEMORY"] = "1GB"
    running(project, "holder", lock="db")
    kinds = [kind if kind == "memory" or number % 2 else "block" for number in range(count)]
    callers = [project.start(CALLS[each](n)).says("waiting") for n, each in enumerate(kinds)]
    before = [cpu(caller) for caller in callers]
    time.sleep(WATCHED)
    used = [(cpu(caller) - was) / WATCHED for caller, was in zip(callers, before, strict=True)]
    project.release("holder")
    all_pass(callers)
    gaps = []
    if kind != "memory":
        stamps = [float(caller.out) * 1000 for caller in callers]
        gaps = [start - end for end, start in zip(stamps[::2], stamps[1::2], strict=True)]
    return {
        "busiest waiter, % of a core": round(max(used) * 100, 2),
        "median handover ms": round(statistics.median(gaps), 1) if gaps else "",
        "longest": round(max(gaps), 1) if gaps else "",
    }


def queue(_):
    for kind, count in [*((kind, 20) for kind in CALLS), ("command", 200)]:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(Project(Path(folder).resolve())) as project,
        ):
            label = "for memory" if kind == "memory" else f"a {kind} next"
            yield f"{count} waiters, {label}", measure(project, kind, count)
