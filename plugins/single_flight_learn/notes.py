"""What a function's leader, and the calls inside it, pass to the keeper of its flight."""

import contextlib
import io
import marshal
import os
from collections.abc import Iterator, Sequence
lazy import mmap
lazy import tempfile

from single_flight import api

_open: list[Notes] = []


class Notes:
    def __init__(self, root: str) -> None:
        self._root, self._leader = root, os.getpid()
        self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.outer = _around(root)
        _open.append(self)

    def add(self, accesses: Sequence[api.Access] = (), reads: Sequence[api.Read] = ()) -> None:
        self.file.write(marshal.dumps([[*map(tuple, accesses)], [*map(tuple, reads)]]))

    def load(self) -> tuple[list[api.Access], list[api.Read]]:
        accesses: list[api.Access] = []
        reads: list[api.Read] = []
        for some, others in self._entries():
            accesses += map(api.Access._make, some)
            reads += map(api.Read._make, others)
        return accesses, reads

    def close(self) -> None:
        _open.remove(self)
        self.file.close()

    def _entries(self) -> Iterator[list[list[tuple[object, ...]]]]:
        fd = self.file.fileno()  # Its position is shared with all who write to it.
        file = io.BytesIO(mmap.mmap(fd, 0) if os.fstat(fd).st_size else b"")
        with contextlib.suppress(EOFError):
            while True:
                yield marshal.load(file)


def tell_outer_flights(root: str, reads: Sequence[api.Read]) -> None:
    """A function depends on what a call inside it has read, which its own tracer did not see."""
    for notes in _around(root):
        with contextlib.suppress(ValueError):  # It was another thread's flight, and has ended.
            notes.add(reads=reads)


def _around(root: str) -> list[Notes]:
    return [each for each in _open.copy() if (each._root, each._leader) == (root, os.getpid())]
