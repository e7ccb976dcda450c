"""The caller's own output streams: the task's bytes go there, and our lines.

When a flight is cut short or its caller leaves, the terminal's modes, cursor, screen and colour are
put back. Only a caller that dies without running any code cannot do that: any caller after SIGKILL,
and a Python host after a SIGTERM or SIGHUP that it does not handle.
"""

import codecs
import contextlib
import functools
import io
import os
import re
import stat
import sys
from typing import Any, TextIO

from single_flight.model.errors import line
from single_flight.output.delivery import Delivery
from single_flight.system import files
lazy from single_flight.system.streams import wait_until_writable

STDOUT, STDERR = 1, 2
REPEAT = 20.0  # Some agents kill a command that has been silent for half a minute.

# The terminal modes that a task must put back, each with the letter that does so: the cursor,
# wrapping, cursor keys, the other screen, and reports of the mouse, of focus and of pastes.
_MODES = {b"25": b"h", b"7": b"h"} | dict.fromkeys(
    b"1 47 1047 1049 1000 1002 1003 1004 1006 2004".split(), b"l"
)


class Routed:
    """Stands in for `sys.stdout` or `sys.stderr`, which differ by thread during a flight."""

    def target(self) -> TextIO:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        return getattr(self.target(), name)


def descriptor(stream: object) -> int | None:
    """The descriptor behind a stream, unless a host has put something else in its place."""
    with contextlib.suppress(OSError, ValueError):
        if isinstance(stream, io.TextIOWrapper):
            return stream.fileno()
    return None


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        try:
            view = view[files.write(fd, view) :]
        except BlockingIOError:  # Node leaves the pipes that it shares non-blocking.
            wait_until_writable(fd)


class _Stream:
    def __init__(self, stream: TextIO | Routed | None) -> None:
        self._text = stream.target() if isinstance(stream, Routed) else stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.fd = descriptor(self._text)
        if self.fd is not None and self._text is not None:
            with contextlib.suppress(OSError):
                self._text.flush()
            self.fd = os.dup(self.fd)  # A function's flight is about to take the original.

    def write(self, data: bytes) -> None:
        if self.fd is not None:
            write_all(self.fd, data)
        elif self._text is not None:
            self._text.write(self._decoder.decode(data))
            self._text.flush()


class Console:
    def __init__(self) -> None:
        self._streams = {STDOUT: _Stream(sys.stdout), STDERR: _Stream(sys.stderr)}
        self._encoding = getattr(sys.stderr, "encoding", None) or "utf-8"
        self._mid_line = False
        self._live = False
        self._undo: dict[int, dict[bytes, bytes]] = {}
        self._tolerated: tuple[type[Exception], ...] = ()
        self._delivery = Delivery(self._streams[STDOUT].write, self._streams[STDOUT].fd)

    def outlive_readers(self) -> None:
        """Drop output that cannot be written, as a leader must whose function serves others."""
        self._tolerated = (OSError, ValueError)

    def terminal(self, stream: int) -> int | None:
        """The descriptor of a stream that is a terminal."""
        fd = self._streams[stream].fd
        return fd if fd is not None and files.is_terminal(fd) else None

    def files(self) -> list[os.stat_result]:
        return [os.fstat(stream.fd) for stream in self._streams.values() if stream.fd is not None]

    def write(self, stream: int, data: bytes) -> None:
        if data:
            self.erase()
            if self.terminal(stream) is not None and b"\x1b" in data:
                self._note_modes(self._undo.setdefault(stream, {}), data)
            with contextlib.suppress(*self._tolerated):
                if stream == STDOUT and self._is_a_document:
                    self._delivery.write(data)
                else:
                    self._streams[stream].write(data)
            if stream == STDERR or self._shares_a_file:
                self._mid_line = not data.endswith(b"\n")

    def start_over(self) -> None:
        """What is written from now on is the task's output from its first byte."""
        self._delivery.start_over()

    def carry_on(self) -> None:
        """No other flight has answered since `start_over`, so the output so far stands."""
        self._delivery.carry_on()

    def finish_output(self) -> bool:
        """Say whether standard output holds the last flight's output and no other's."""
        with contextlib.suppress(*self._tolerated):
            self._delivery.finish()
        return not self._delivery.doubled

    def say(self, text: str) -> None:
        self.end_line()
        self._put(line(text) + "\n")

    def end_line(self) -> None:
        self.erase()
        if self._mid_line:
            self._put("\n")
            self._mid_line = False

    def show(self, text: str) -> None:
        """Replace the live line, on a terminal that can do that."""
        fd = self.terminal(STDERR)
        if fd is not None and not self._mid_line and os.environ.get("TERM") != "dumb":
            width = files.columns(fd) or 80
            self._put(f"\r{line(text)[: width - 1]}\x1b[K")
            self._live = True

    def erase(self) -> None:
        if self._live:
            self._live = False
            self._put("\r\x1b[K")

    def reset_terminal(self) -> None:
        """Undo what a task that was cut short has left switched on, its colour included."""
        for stream, undo in self._undo.items():
            with contextlib.suppress(OSError):
                self._streams[stream].write(b"".join([*undo.values(), b"\x1b[0m"]))
        self._undo = {}

    def close(self) -> None:
        self.erase()
        for stream in self._streams.values():
            if stream.fd is not None:
                os.close(stream.fd)

    def _note_modes(self, undo: dict[bytes, bytes], data: bytes) -> None:
        for modes, letter in re.findall(rb"\x1b\[\?([\d;]+)([hl])", data):
            for mode in _MODES.keys() & modes.split(b";"):
                undo[mode] = b"" if letter == _MODES[mode] else b"\x1b[?" + mode + _MODES[mode]

    def _put(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._streams[STDERR].write(text.encode(self._encoding, "backslashreplace"))

    @functools.cached_property
    def _is_a_document(self) -> bool:
        """On a terminal or with `2>&1`, our own line shows the reader where a rerun starts."""
        fd = self._streams[STDOUT].fd
        return fd is None or not (self._shares_a_file or stat.S_ISCHR(os.fstat(fd).st_mode))

    @functools.cached_property
    def _shares_a_file(self) -> bool:
        out, err = (stream.fd for stream in self._streams.values())
        return out is not None and err is not None and os.path.sameopenfile(out, err)
