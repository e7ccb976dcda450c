"""Shares a long run of file system calls among the cores, which Python's threads cannot do."""

import contextlib
import functools
import marshal
import os
import sys
import warnings
from collections.abc import Callable, Iterator

_MOST = 4  # A herd of callers may all be doing this at once.
_SHARES = 256  # Each is one byte in a pipe.


class Spread:
    """Work on `range(size)`, which children begin at once. Each takes the next share that is left.

    `work` is given a slice. A share that a child fails at is done again, so it must be safe to
    repeat. There is a process for each `least` of the size, as far as there are cores.
    """

    def __init__(self, work: Callable[[slice], bytes], size: int, least: int) -> None:
        step = max(-(-size // _SHARES), least // 10, 1)
        self._shares = [slice(start, start + step) for start in range(0, size, step)]
        self._work = work
        self._children: dict[int, int] = {}  # The pipe from each, by pid.
        self._left = -1
        count = min(os.cpu_count() or 1, _MOST, size // least)
        if sys.platform != "win32" and count > 1:
            self._left, sink = os.pipe()
            os.set_blocking(self._left, False)  # Another thread's fork may hold it open.
            os.write(sink, bytes(range(len(self._shares))))
            os.close(sink)
            with contextlib.suppress(OSError):
                for _ in range(count - 1):
                    self._fork()

    def parts(self) -> list[bytes]:
        """Help with what is left, and return what `work` gave for each share, in order."""
        with contextlib.closing(self):
            done = self._take_shares()
            for source in self._children.values():
                with open(source, "rb", closefd=False) as pipe, contextlib.suppress(EOFError):
                    done |= marshal.load(pipe)
        return [done[n] if n in done else self._work(s) for n, s in enumerate(self._shares)]

    def close(self) -> None:
        list(self._numbers())
        # All pipes close before any child is waited for, since later children hold them open too.
        for fd in {self._left, *self._children.values()} - {-1}:
            os.close(fd)
        children, self._children, self._left = self._children, {}, -1
        for pid in children:
            with contextlib.suppress(ChildProcessError):  # The host may have asked not to be told.
                os.waitpid(pid, 0)

    def _numbers(self) -> Iterator[int]:
        with contextlib.suppress(BlockingIOError):
            while self._left >= 0 and (number := os.read(self._left, 1)):
                yield number[0]

    def _take_shares(self) -> dict[int, bytes]:
        return {number: self._work(self._shares[number]) for number in self._numbers()}

    if sys.platform != "win32":

        def _fork(self) -> None:
            source, sink = os.pipe()
            with open(sink, "wb") as pipe, warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # It takes no host's lock.
                try:
                    pid = os.fork()
                except OSError:
                    os.close(source)
                    raise
                if not pid:
                    try:
                        os.close(source)
                        _leave_core_of(os.getppid())
                        marshal.dump(self._take_shares(), pipe)
                        pipe.flush()
                    finally:
                        os._exit(0)
            self._children[pid] = source


def _leave_core_of(parent: int) -> None:
    """Linux often leaves a new process on its parent's core for as long as a small scan takes."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError), open(f"/proc/{parent}/stat", "rb") as file:
            taken, cores = int(file.read().rpartition(b")")[2].split()[36]), os.sched_getaffinity(0)
            os.sched_setaffinity(0, cores - {taken})
            os.sched_setaffinity(0, cores)


@functools.cache
def usable_cores() -> float:
    """The cores that this process may use, within its container's quota."""
    cores = os.process_cpu_count() or 1
    with contextlib.suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max", "rb") as file:
        quota, period = map(int, file.read().split())
        return min(cores, max(1, quota / period))
    return cores
