"""Keeps a caller's standard output one document, though a rerun prints it from the start."""

import contextlib
import os
import stat
from collections.abc import Callable

import xxhash

_BLOCK = 1 << 16


class Delivery:
    """Writes to a file or a pipe, and skips what a rerun repeats.

    It remembers a digest for each whole block that it has written, and the bytes after the last.
    """

    def __init__(self, write: Callable[[bytes], None], fd: int | None) -> None:
        self._write = write
        self._fd = fd
        self._origin = 0  # The size of the file before our first byte.
        self._digests: list[bytes] = []
        self._tail = b""
        # While a rerun is behind: the blocks that it has repeated, and what it has printed since.
        self._matched: int | None = None
        self._held = b""
        self._previous: tuple[int | None, bytes] = None, b""
        self.doubled = False

    def start_over(self) -> None:
        self._previous = self._matched, self._held
        self._matched, self._held = 0 if self._size else None, b""

    def carry_on(self) -> None:
        """Take back `start_over`, if nothing has come since."""
        if self._matched == 0 and not self._held:
            self._matched, self._held = self._previous

    def write(self, data: bytes) -> None:
        if self._matched is None:
            self._append(data)
            return
        self._held += data
        while self._matched < len(self._digests):
            if len(self._held) < _BLOCK:
                return
            if xxhash.xxh3_128_digest(self._held[:_BLOCK]) != self._digests[self._matched]:
                self.finish()
                return
            self._matched, self._held = self._matched + 1, self._held[_BLOCK:]
        if self._held.startswith(self._tail):
            rest, self._matched, self._held = self._held[len(self._tail) :], None, b""
            self._append(rest)
        elif not self._tail.startswith(self._held):
            self.finish()

    def finish(self) -> None:
        """A rerun that is still behind differs, so its output replaces or follows the old."""
        if self._matched is None:
            return
        blocks, rest, self._matched, self._held = self._matched, self._held, None, b""
        if not self._cut_back(blocks * _BLOCK):
            self.doubled = True
        self._digests, self._tail = self._digests[:blocks], b""
        self._append(rest)

    @property
    def _size(self) -> int:
        return len(self._digests) * _BLOCK + len(self._tail)

    def _append(self, data: bytes) -> None:
        if not data:
            return
        if not self._size and self._fd is not None:
            self._origin = os.fstat(self._fd).st_size
        self._write(data)
        rest = memoryview(self._tail + data)  # Slicing the bytes would copy a flood many times.
        while len(rest) >= _BLOCK:
            self._digests.append(xxhash.xxh3_128_digest(rest[:_BLOCK]))
            rest = rest[_BLOCK:]
        self._tail = bytes(rest)

    def _cut_back(self, size: int) -> bool:
        """Only a file that has grown by our bytes alone is ours to cut."""
        if self._fd is None or self.doubled:
            return False
        with contextlib.suppress(OSError):
            position, status = os.lseek(self._fd, 0, os.SEEK_CUR), os.fstat(self._fd)
            end = self._origin + self._size
            if stat.S_ISREG(status.st_mode) and position == status.st_size == end:
                os.ftruncate(self._fd, self._origin + size)
                os.lseek(self._fd, self._origin + size, os.SEEK_SET)
                return True
        return False
