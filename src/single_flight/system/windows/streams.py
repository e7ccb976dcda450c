"""Pipes, which Windows cannot wait on together. It has no terminals to give a task."""

import _winapi
import contextlib
import msvcrt
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator

from single_flight.system.windows.win32 import console_mode, handle_of, unread

_CHUNK = 1 << 20


def open_pipe() -> tuple[int, int]:
    """A large one, so that a task is not held up between two looks at it."""
    source, sink = _winapi.CreatePipe(None, _CHUNK)
    return msvcrt.open_osfhandle(source, os.O_NOINHERIT), msvcrt.open_osfhandle(
        sink, os.O_NOINHERIT
    )


def open_terminal(like: int) -> tuple[int, int] | None:
    return None


def match_size(terminal: int, like: int) -> bool:
    return False


def relay_keys(
    terminal: int, typed: Callable[[], object]
) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


@contextlib.contextmanager
def redirectable() -> Iterator[None]:
    """Python's console streams, which loggers hold on to, fail once their descriptor is a pipe."""
    with contextlib.ExitStack() as undo:
        for fd, stream in enumerate((sys.__stdout__, sys.__stderr__), 1):
            if stream and console_mode(fd):
                raw = vars(getattr(stream.buffer, "raw", stream.buffer))
                raw["write"] = lambda data, fd=fd: os.write(fd, data)
                undo.callback(raw.pop, "write", None)
        yield


class Reader:
    def __init__(self, fds: Iterable[int]) -> None:
        self._fds = list(fds)

    def read(self, timeout: float) -> list[tuple[int, bytes]]:
        began = time.monotonic()
        while not (found := list(self._arrived())):
            if (quiet := time.monotonic() - began) >= timeout:
                break
            time.sleep(min(0.001 + quiet / 4, 0.02))
        return found

    def _arrived(self) -> Iterator[tuple[int, bytes]]:
        for fd in list(self._fds):
            try:
                if count := unread(handle_of(fd)):
                    yield fd, os.read(fd, min(count, _CHUNK))
            except OSError:
                self._fds.remove(fd)
                yield fd, b""

    def close(self) -> None:
        self._fds = []


def wait_until_writable(fd: int) -> None:
    time.sleep(0.01)
