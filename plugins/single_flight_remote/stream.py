"""A download as the file that the core expects."""

import io
from collections.abc import Buffer, Iterator
from typing import BinaryIO


def as_file(blocks: Iterator[bytes]) -> BinaryIO:
    return io.BufferedReader(_Stream(blocks), 1 << 16)


class _Stream(io.RawIOBase):
    """Blocks as a file that is read once, from its start."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block, self._at = filter(None, blocks), memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (offset, whence) not in ((self._at, io.SEEK_SET), (0, io.SEEK_CUR)):
            raise io.UnsupportedOperation("a download is read from its start to its end")
        return self._at

    def readinto(self, buffer: Buffer) -> int:
        view, block = memoryview(buffer), self._block or memoryview(next(self._blocks, b""))
        size = min(len(view), len(block))
        view[:size], self._block = block[:size], block[size:]
        self._at += size
        return size
