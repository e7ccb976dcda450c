"""Pipes, which Windows cannot wait on together. It has no terminals to give a task."""

import _winapi
import contextlib
import ctypes
import msvcrt
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
lazy import shutil

from single_flight.system.windows.win32 import call, console_mode, handle_of, unread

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


def open_own_terminal() -> int | None:
    """A task shares its leader's console, so it needs no other."""
    return None


def relay_prompts(
    terminal: int, real: int, asked: threading.Event, typed: Callable[[], object]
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

    def waiting(self) -> set[int]:
        found = set()
        for fd in self._fds:
            with contextlib.suppress(OSError):
                if unread(handle_of(fd)):
                    found.add(fd)
        return found

    def close(self) -> None:
        self._fds = []


def free_space(fd: int) -> float:
    """The bytes that are left on a file's disk, if it tells."""
    with contextlib.suppress(OSError):
        name = ctypes.create_unicode_buffer(1 << 15)
        call("GetFinalPathNameByHandleW", handle_of(fd), name, len(name), 0)
        return shutil.disk_usage(os.path.dirname(name.value)).free
    return float("inf")


def wait_until_writable(fd: int) -> None:
    time.sleep(0.01)
