"""Finds, measures and stops a flight's processes, and measures the machine's memory.

A process escapes a stop if it clears its environment, leaves its process group and loses its parent
before the keeper has seen it. The keeper looks at least twice a second.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterable

import psutil

from single_flight.system.paths import ancestors, first_line

_GRACE = 2.0
# Besides its own errors, psutil raises these on macOS: the first where a sandbox refuses to list
# processes, and the others for processes and memory that it cannot read.
HIDDEN = (psutil.Error, OSError, SystemError, RuntimeError)


class Family:
    """A process and what it has started since the keeper began, even once their parent has gone."""

    def __init__(self, pid: int, variable: str, mark: str, began: float | None) -> None:
        """The mark finds those that were never in its tree, as a nested flight's are not."""
        self._mark = variable, mark
        self._seen = {pid}
        self.members: set[psutil.Process] = set()
        self._pid = pid
        self._began = (began or time.time(), 0)
        self._head: psutil.Process | None = None
        with contextlib.suppress(*HIDDEN):
            self._began = self._began if began else _birth(psutil.Process())
        with contextlib.suppress(*HIDDEN):
            self._head = psutil.Process(pid)

    def memory(self) -> int:
        """Look for new members, and add up the memory that all of them use."""
        if self._head is None:
            return 0
        with contextlib.suppress(*HIDDEN):
            found = set(self._head.children(recursive=True))
            for older in [process for process in found if _birth(process) <= self._began]:
                found -= {older, *older.children(recursive=True)}
            self.members |= found
        pids = _pids()
        self.members = set(_living({*self.members, *marked(*self._mark, pids - self._seen)}))
        self._seen = pids
        sizes, parents = {}, {}
        for process in (self._head, *self.members):
            with contextlib.suppress(*HIDDEN):
                sizes[process.pid] = process.memory_info()[:2]  # Resident and virtual.
                parents[process.pid] = process.ppid()
        # Until a new process starts its program, it shows its parent's memory.
        return sum(size[0] for pid, size in sizes.items() if size != sizes.get(parents.get(pid, 0)))

    def cpu(self) -> float:
        """The members' CPU seconds, with those of the children that they have waited for."""
        total = 0.0
        for process in filter(None, {self._head, *self.members}):
            with contextlib.suppress(*HIDDEN):
                total += sum(process.cpu_times()[:4])
        return total

    def is_gone(self) -> bool:
        """Whether the head is known to have ended. One that we may not look at is taken to live."""
        try:
            head = self._head or psutil.Process(self._pid)
            return not head.is_running() or head.status() == psutil.STATUS_ZOMBIE
        except HIDDEN as error:
            return isinstance(error, psutil.NoSuchProcess)


def _pids() -> set[int]:
    with contextlib.suppress(*HIDDEN):
        return set(psutil.pids())
    return set()


def _birth(process: psutil.Process) -> tuple[float, int]:
    return process.create_time(), process.pid  # The clock is coarse, and pids mostly rise.


def is_suspended(pid: int) -> bool:
    with contextlib.suppress(*HIDDEN):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def resume(pids: Iterable[int]) -> None:
    if sys.platform != "win32":
        for pid in pids:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGCONT)


def ancestors_up_to(variable: str) -> tuple[list[int], str]:
    """Our ancestors' pids as far as the first that started with a variable, and its value there."""
    pids = []
    with contextlib.suppress(*HIDDEN):
        for process in psutil.Process().parents():
            pids.append(process.pid)
            with contextlib.suppress(*HIDDEN):
                if (value := process.environ().get(variable)) is not None:
                    return pids, value
    return pids, ""


def marked(variable: str, mark: str, among: Iterable[int] | None = None) -> list[psutil.Process]:
    """The processes that have `mark` in an environment variable, wherever they have moved."""
    found = []
    for pid in _pids() if among is None else among:
        with contextlib.suppress(*HIDDEN):
            process = psutil.Process(pid)
            if pid != os.getpid() and mark in process.environ().get(variable, ""):
                found.append(process)
    return found


def stop(variable: str, mark: str, others: Iterable[psutil.Process] = ()) -> None:
    """End the marked processes and the others, gently at first. Returns when they are gone."""
    deadline = time.monotonic() + _GRACE
    asked: set[psutil.Process] = set()
    refused: set[psutil.Process] = set()
    left = list(others)
    while left := _living({*left, *marked(variable, mark)} - refused):
        for process in left:
            try:
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in asked:
                    asked.add(process)
                    process.terminate()
                    if psutil.POSIX:  # A suspended process acts on no signal.
                        process.resume()
            except HIDDEN:
                refused.add(process)
        time.sleep(0.02)


def _living(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    living = []
    for process in processes:
        with contextlib.suppress(*HIDDEN):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def listener(port: int) -> str:
    """Who listens on a port, as far as we may see."""
    with contextlib.suppress(*HIDDEN):
        for link in psutil.net_connections("tcp"):
            if link.status == psutil.CONN_LISTEN and link.laddr[1:] == (port,) and link.pid:
                process = psutil.Process(link.pid)
                return f"{process.name()} (pid {link.pid} in {process.cwd()})"
    return "another program"


def available_memory() -> int:
    """What the machine, and every cgroup that we are in, can still give."""
    groups = ""
    with contextlib.suppress(OSError), open("/proc/self/cgroup") as file:
        groups = file.read()
    return min([machine_memory()[0], *cgroup_room(groups, "/sys/fs/cgroup")])


def machine_memory() -> tuple[int, int]:
    """What is available, and the total. Where that cannot be measured, it holds nothing up."""
    with contextlib.suppress(*HIDDEN):
        memory = psutil.virtual_memory()
        return memory.available, memory.total
    return 1 << 50, 1 << 50


def cgroup_room(groups: str, mount: str) -> list[int]:
    """The room under each memory limit of these cgroups. File cache counts as room."""
    rooms = []
    for row in groups.splitlines():
        _, controllers, path = row.split(":", 2)
        if not controllers:
            base, names = mount, ("memory.max", "memory.current", "inactive_file")
        elif "memory" in controllers.split(","):
            base = f"{mount}/memory"
            names = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
        else:
            continue
        for group in ancestors(path):
            limit, used = (first_line(f"{base}{group}/{name}") for name in names[:2])
            if limit.isdigit() and used.isdigit():
                cache = 0
                with contextlib.suppress(OSError), open(f"{base}{group}/memory.stat") as file:
                    cache = int(dict(map(str.split, file)).get(names[2], 0))
                rooms.append(int(limit) - int(used) + cache)
    return rooms
