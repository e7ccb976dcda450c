"""What a process was started with. On Linux, importing psutil would slow every short flight."""

import contextlib
import os
import sys
import time

lazy import psutil

lazy from single_flight.system.processes import HIDDEN


def began(pid: int | None = None) -> int:
    """A moment, in nanoseconds, just after the start of a process, by default this one."""
    try:
        if sys.platform != "linux":
            with contextlib.suppress(*HIDDEN):
                return int(psutil.Process(pid).create_time() * 1e9)
            return time.time_ns()
        with open(f"/proc/{pid or 'self'}/stat", "rb") as file:
            ticks = int(file.read().rpartition(b")")[2].split()[19]) + 1  # It is rounded down.
        since_boot = ticks * 10**9 // os.sysconf("SC_CLK_TCK")
        return time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME) + since_boot
    except OSError:
        return time.time_ns()


def started_with(pid: int) -> tuple[int, dict[str, str]]:
    """A process's parent, and its variables before it set any. Nothing, if we may not look."""
    if sys.platform != "linux":
        try:
            process = psutil.Process(pid)
            return process.ppid(), process.environ()
        except HIDDEN:
            return 0, {}
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/environ", "rb") as file:
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            entries = [entry.partition("=") for entry in os.fsdecode(file.read()).split("\0")]
    except OSError:
        return 0, {}
    return parent, {name: value for name, _, value in entries if name}


def command_line(pid: int) -> list[str]:
    """A process's command line. It is empty if we may not look."""
    if sys.platform != "linux":
        with contextlib.suppress(*HIDDEN):
            return psutil.Process(pid).cmdline()
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        return os.fsdecode(file.read()).split("\0")[:-1]
    return []
