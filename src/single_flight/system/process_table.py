"""The user's own processes, as `doctor` needs to know them."""

import contextlib
import os
import sys
import time
from typing import NamedTuple

import psutil

from single_flight.system.processes import HIDDEN


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    session: int
    argv: list[str]
    folder: str
    marks: list[str]
    age: float
    cpu: float  # With that of the children that it has waited for.
    own_cpu: float
    memory: int


def process_table(variable: str) -> dict[int, Process]:
    """`marks` are the words in this environment variable."""
    found, listed = {}, []
    with contextlib.suppress(*HIDDEN):
        listed = list(psutil.process_iter())
    for process in listed:
        with contextlib.suppress(*HIDDEN), process.oneshot():
            if _is_mine(process) and (argv := process.cmdline()):
                group, session = _group_and_session(process.pid)
                times = process.cpu_times()
                found[process.pid] = Process(
                    pid=process.pid,
                    parent=process.ppid(),
                    group=group,
                    session=session,
                    argv=argv,
                    folder=process.cwd(),
                    marks=process.environ().get(variable, "").split(),
                    age=time.time() - process.create_time(),
                    cpu=sum(times[:4]),
                    own_cpu=times.user + times.system,
                    memory=process.memory_info().rss,
                )
    return found


def _is_mine(process: psutil.Process) -> bool:
    if sys.platform == "win32":
        return process.username() == psutil.Process().username()
    return process.uids().real == os.getuid()


def _group_and_session(pid: int) -> tuple[int, int]:
    if sys.platform == "win32":
        return pid, pid
    return os.getpgid(pid), os.getsid(pid)


def ancestry(process: Process, others: dict[int, Process]) -> list[Process]:
    """A process and those above it."""
    line = [process]
    while (parent := others.get(line[-1].parent)) and parent not in line:
        line.append(parent)
    return line


def is_orphan(process: Process, others: dict[int, Process]) -> bool:
    """Whether the top of its session has been adopted, by init or by a stand-in for it."""
    if sys.platform == "win32":  # Nothing is adopted there.
        return not psutil.pid_exists(process.parent)
    top = [each for each in ancestry(process, others) if each.session == process.session][-1]
    with contextlib.suppress(*HIDDEN):
        if top.parent and os.getsid(top.parent) != top.session:
            by_init = top.parent == 1 or psutil.Process(top.parent).name() == "systemd"
            return by_init or top.pid != top.session
    return False
