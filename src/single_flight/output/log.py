"""A flight's log: frames of output, appended by the keeper and read by every caller."""

import contextlib
import json
import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

import xxhash

from single_flight.model.outcome import Outcome
from single_flight.output.console import write_all
lazy from single_flight.system.streams import free_space

# Kinds 1 and 2 are the task's streams.
NOTE = 3  # A line for those who follow live.
END = 4  # The outcome, and the checksum of all frames before it.
READY = 5  # To the leader alone: the keeper has taken over.
INPUT = 6  # To the leader alone: its task has been given input.
KEYS = 7  # To the leader alone: its command waits for keys.
DISK_FULL = 8  # To the leader alone: the log has ended early, and the task needs its space.

_HEAD = struct.Struct("<BI")
_BLOCK = 1 << 20
_SHORT = 1 << 16
_LONGEST = 1 << 30
_SHARE = 8  # The disk must have so many times a log's size free.


def frame(kind: int, data: bytes = b"") -> bytes:
    return _HEAD.pack(kind, len(data)) + data


class LogWriter:
    """Appends to the log. When the disk is short, the leader gets the rest through its pipe."""

    def __init__(self, fd: int, leader: int) -> None:
        self._fd = fd
        self._leader = leader
        self._checksum = xxhash.xxh3_64()
        self.size = 0
        self.whole = True

    @property
    def checksum(self) -> str:
        return self._checksum.hexdigest()

    def append(self, kind: int, data: bytes) -> None:
        parts = [_HEAD.pack(kind, len(data)), data] if len(data) > _SHORT else [frame(kind, data)]
        if self.size >> 20 != (self.size + len(data)) >> 20:
            self.make_room()
        if self.whole:
            try:
                for part in parts:
                    write_all(self._fd, part)
            except OSError:
                self._give_up()
            else:
                for part in parts:
                    self._checksum.update(part)
                    self.size += len(part)
                return
        self.tell_leader(kind, data)

    def make_room(self) -> None:
        """Give the log up if it takes space that the task may need."""
        if self.whole and self.size > _SHORT and self.size * _SHARE > free_space(self._fd):
            self._give_up()

    def _give_up(self) -> None:
        self.whole = False
        if not self.tell_leader(DISK_FULL):
            with contextlib.suppress(OSError):
                os.ftruncate(self._fd, 0)

    def end(self, outcome: Outcome) -> bytes:
        """Write the end for followers, and return it for the leader."""
        data = json.dumps([self.checksum, outcome._asdict()]).encode()
        if self.whole:
            self.append(END, data)
        return data

    def tell_leader(self, kind: int, data: bytes = b"") -> bool:
        """Returns whether the leader is still there."""
        try:
            write_all(self._leader, frame(kind, data))
        except OSError:
            return False
        return True


class Frames:
    """Cuts bytes into frames, as they arrive. One that a full disk cut short is never given."""

    def __init__(self) -> None:
        self._head = b""
        self._pieces: list[bytes] = []
        self._size = 0  # Of the pieces.
        self._checksum = xxhash.xxh3_64()

    def wanted(self) -> int:
        """How much to read next. The rest of a long frame is read alone, so it needs no cutting."""
        rest = _HEAD.unpack(self._head)[1] - self._size if len(self._head) == _HEAD.size else 0
        return min(rest, _BLOCK) if rest > _SHORT else _SHORT

    def feed(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        at = 0
        while at < len(data):
            more = data[at : at + _HEAD.size - len(self._head)]
            self._head += more
            at += len(more)
            if len(self._head) < _HEAD.size:
                return
            kind, size = _HEAD.unpack(self._head)
            if not 0 < kind <= DISK_FULL or size > (_LONGEST if kind == END else _BLOCK):
                raise Damaged
            self._pieces.append(piece := data[at : at + size - self._size])
            self._size += len(piece)
            at += len(piece)
            if self._size == size:
                yield from self._finish(kind)

    def _finish(self, kind: int) -> list[tuple[int, bytes]]:
        head, pieces = self._head, self._pieces
        self._head, self._pieces, self._size = b"", [], 0
        for piece in (head, *pieces) if kind != END else ():
            self._checksum.update(piece)
        # Output stays in pieces, which spares every caller a copy of it.
        return [(kind, each) for each in (pieces if kind < NOTE else [b"".join(pieces)])]

    def outcome(self, end: bytes) -> Outcome:
        """The outcome in an end frame, provided that we have read all that came before it."""
        try:
            checksum, fields = json.loads(end)
            outcome = Outcome(**fields)
        except ValueError, TypeError:
            raise Damaged from None
        if checksum != self._checksum.hexdigest():
            raise Damaged
        return outcome


class Damaged(Exception):
    """The log is not what the keeper wrote."""


def is_whole(file: BinaryIO, size: int, checksum: str) -> bool:
    digest = xxhash.xxh3_64()
    for block in blocks(file, 0, size):
        digest.update(block)
    return checksum.startswith(digest.hexdigest())


def blocks(file: BinaryIO, start: int, size: int) -> Iterator[bytes]:
    """A part of a file, or as much of it as there is."""
    file.seek(start)
    while size > 0 and (data := file.read(min(size, _BLOCK))):
        size -= len(data)
        yield data
