"""Pipes and terminals between a task and its keeper."""

import contextlib
import fcntl
import os
import select
import selectors
import sys
import termios
from collections.abc import Callable, Iterable
lazy import threading

lazy from single_flight.system.posix import keyboard, prompts

_CHUNK = 1 << 20


def open_pipe() -> tuple[int, int]:
    source, sink = os.pipe()
    if sys.platform == "linux":  # A flood then comes in fewer frames, each a cost to every caller.
        with contextlib.suppress(OSError):
            fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, _CHUNK)
    return source, sink


def open_terminal(like: int) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):  # A sandbox may have no terminals to give.
        source, sink = os.openpty()
        modes = termios.tcgetattr(sink)
        modes[1] &= ~termios.OPOST  # The log keeps bare newlines; the real terminal adds CR.
        termios.tcsetattr(sink, termios.TCSANOW, modes)
        match_size(source, like)
        return source, sink
    return None


def match_size(terminal: int, like: int) -> bool:
    with contextlib.suppress(OSError):  # The leader's terminal may have closed.
        size = fcntl.ioctl(like, termios.TIOCGWINSZ, bytes(8))
        if size != fcntl.ioctl(terminal, termios.TIOCGWINSZ, bytes(8)):
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, size)
            return True
    return False


def relay_keys(
    terminal: int, typed: Callable[[], object]
) -> contextlib.AbstractContextManager[object]:
    return keyboard.relay_keys(terminal, typed)


def open_own_terminal() -> int | None:
    """The terminal that this process could prompt on, whatever its streams are."""
    with contextlib.suppress(OSError):
        return os.open("/dev/tty", os.O_RDWR)
    return None


def relay_prompts(
    terminal: int, real: int, asked: threading.Event, typed: Callable[[], object]
) -> contextlib.AbstractContextManager[None]:
    return prompts.relay_prompts(terminal, real, asked, typed)


def redirectable() -> contextlib.AbstractContextManager[None]:
    """Within this, Python's own streams follow descriptors 1 and 2 wherever they are pointed."""
    return contextlib.nullcontext()


class Reader:
    """Reads several pipes or terminals, in the order in which they spoke."""

    def __init__(self, fds: Iterable[int]) -> None:
        self._selector = selectors.DefaultSelector()
        for fd in fds:
            self._selector.register(fd, selectors.EVENT_READ)

    def read(self, timeout: float) -> list[tuple[int, bytes]]:
        """What arrives within the time. Each descriptor's end comes once, as empty bytes."""
        if not timeout:
            self._collect_from_terminals()
        found = []
        for key, _ in self._selector.select(timeout):
            try:
                data = os.read(key.fd, _CHUNK)
            except OSError:  # A terminal reports its end as an error.
                data = b""
            if not data:
                self._selector.unregister(key.fd)
            found.append((key.fd, data))
        return found

    def waiting(self) -> set[int]:
        """The descriptors that have something to read now."""
        return {key.fd for key, _ in self._selector.select(0)}

    def close(self) -> None:
        self._selector.close()

    def _collect_from_terminals(self) -> None:
        """Linux passes a terminal's output on late. `poll` waits for that, and `epoll` does not."""
        if sys.platform == "linux":
            poller = select.poll()
            for key in self._selector.get_map().values():
                poller.register(key.fd, select.POLLIN)
            poller.poll(0)


def free_space(fd: int) -> float:
    """The bytes that are left on a file's disk, if it tells."""
    with contextlib.suppress(OSError):
        if (disk := os.fstatvfs(fd)).f_blocks:
            return disk.f_bavail * disk.f_frsize
    return float("inf")


def wait_until_writable(fd: int) -> None:
    select.select([], [fd], [])
