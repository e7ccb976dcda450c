"""Sends a function's output to its flight, and no other thread's."""

import contextlib
import functools
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO, cast
lazy import subprocess

from single_flight.flights.inprocess.children import inside_ticket
from single_flight.flights.inprocess.forkserver import retire_fork_server
from single_flight.flights.inprocess.patching import patched
from single_flight.locks import lineage
from single_flight.output.console import STDERR, STDOUT, Routed, descriptor, write_all

_NAMES = {STDOUT: "stdout", STDERR: "stderr"}

_lock = threading.RLock()
_captures: dict[str, Capture] = {}
_outside: dict[int, TextIO] = {}  # The real streams, while any flight has their descriptors.


class Capture:
    def __init__(self, sinks: Sequence[int]) -> None:
        self.streams = {fd: _text(os.dup(sinks[fd - 1]), fd) for fd in _NAMES}
        self.mixed = False  # Output came that may have been this flight's or another thread's.
        self.mixers: list[threading.Thread] = []
        self.thread = threading.get_ident()


class _File(io.FileIO):
    """Unbuffered, so that bytes keep their place among a subprocess's lines."""

    def write(self, data: Any) -> int:
        write_all(self.fileno(), data)
        return len(data)

    def __del__(self) -> None:
        self.close()


class _Text(io.TextIOWrapper):
    def __del__(self) -> None:
        """Closed by its last user on purpose, so with no `ResourceWarning`."""
        with contextlib.suppress(OSError, ValueError):
            self.close()


class _Stream(Routed):
    def __init__(self, ticket: str, fd: int, previous: Any) -> None:
        self.ticket = ticket
        self._fd = fd
        self._pid = os.getpid()
        self.previous = previous

    def fileno(self) -> int:
        """A forked child may have put a terminal of its own on the standard descriptor."""
        return self.target().fileno() if os.getpid() == self._pid else self._fd

    def target(self) -> TextIO:
        if (capture := _captures.get(self.ticket)) and self.ticket in lineage.inside():
            return capture.streams[self._fd]
        if isinstance(self.previous, Routed):
            return self.previous.target()
        return cast(TextIO, _outside.get(descriptor(self.previous) or 0, self.previous))


@contextlib.contextmanager
def captured(ticket: str, sinks: Sequence[int]) -> Iterator[Capture]:
    """Run the block inside a flight, whose output goes to `sinks`."""
    with _lock, contextlib.ExitStack() as undo:
        _flush()
        if not _captures:
            _outside.update({fd: _text(os.dup(fd), fd) for fd in _NAMES})
        capture = _captures[ticket] = Capture(sinks)
        undo.callback(_end, ticket)
        undo.enter_context(inside_ticket(ticket))
        undo.enter_context(patched(subprocess.Popen, "__init__", _routing))
        for fd, name in _NAMES.items():
            undo.enter_context(patched(sys, name, functools.partial(_Stream, ticket, fd)))
        undo.callback(_flush)
        _point_descriptors()
        leave = undo.pop_all()
    with leave:
        yield capture


def _end(ticket: str) -> None:
    with _lock:
        _flush()
        capture = _captures.pop(ticket)
        _point_descriptors()
        for stream in capture.streams.values():
            with contextlib.suppress(OSError, ValueError):
                stream.close()
        if not _captures:
            _outside.clear()  # Another thread may be writing to one, so the last user closes it.
    for mixer in capture.mixers:  # One that does not end is held by a process that may yet write.
        mixer.join(1)
        capture.mixed |= mixer.is_alive()


def _side_by_side() -> bool:
    return len({capture.thread for capture in list(_captures.values())}) > 1


def _point_descriptors() -> None:
    """Descriptors 1 and 2 belong to the whole process, so flights side by side cannot have them."""
    retire_fork_server()
    if _side_by_side():
        for fd in _NAMES:
            _Mixer(fd)
        return
    streams = next(reversed(_captures.values())).streams if _captures else _outside
    for fd, stream in streams.items():
        os.dup2(stream.fileno(), fd)


class _Mixer:
    """Shows what is written straight to a descriptor, and marks every flight it may belong to."""

    def __init__(self, fd: int) -> None:
        self._source, sink = os.pipe()
        os.dup2(sink, fd)
        os.close(sink)
        self._outside = _outside[fd]
        self._captures = list(_captures.values())
        self.thread = threading.Thread(target=self._copy, daemon=True)
        self.thread.start()
        for capture in self._captures:
            capture.mixers.append(self.thread)

    def _copy(self) -> None:
        while data := os.read(self._source, 1 << 16):
            for capture in self._captures:
                capture.mixed = True
            with contextlib.suppress(OSError):
                write_all(self._outside.fileno(), data)
        os.close(self._source)


def _routing(start: Callable[..., None]) -> Callable[..., None]:
    """Give each subprocess the streams of the thread that starts it."""

    def start_inside(process: Any, *args: Any, **kwargs: Any) -> None:
        inside = lineage.inside()
        if _side_by_side() and len(args) <= 3:
            own = next((_captures[id] for id in reversed(inside) if id in _captures), None)
            for fd, name in _NAMES.items():
                if kwargs.get(name) is None:
                    kwargs[name] = (own.streams if own else _outside).get(fd)
        start(process, *args, **kwargs)

    return start_inside


def _text(fd: int, stream: int) -> TextIO:
    like = getattr(sys, _NAMES[stream])
    encoding, errors = getattr(like, "encoding", None), getattr(like, "errors", None)
    return _Text(_File(fd, "w"), encoding or "utf-8", errors, line_buffering=True)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()  # type: ignore[union-attr]
