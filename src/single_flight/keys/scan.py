"""One `stat` of each of a list of paths, which is most of what a call in a large tree costs.

Most of the rest is imports. So before the command line loads anything else, it has other cores
start on the lists that the same words needed last time. Only the paths are a guess: each signature
is taken after the call began, and serves only a call that asks for exactly that list.
"""

import contextlib
import os
from array import array
from collections.abc import Iterator

import xxhash

from single_flight.system import files
from single_flight.system.cores import Spread
from single_flight.worktree import find_root, local_folder, within

_FOOT = 8
_LEAST = 20_000  # The bytes of paths, about 500 of them, that are worth a process.
_GUESSES = 256


def signatures(root: str, paths: bytes, kept_in: str = "") -> "array[int]":
    """The signature of each path under a folder. Each path is ended by a zero byte."""
    found = _guess and _guess.take(root, paths, kept_in)
    return array("q", found or b"".join(_spread(root, paths).parts()))


def footer(size: int) -> bytes:
    """A file that keeps a list ends with the list and then this, so a guess needs no parser."""
    return size.to_bytes(_FOOT)


def begin(words: list[str]) -> None:
    """Start on the paths that a command line is likely to need."""
    global _guess
    with contextlib.suppress(OSError):
        _guess = _Guess(os.getcwd(), words)


def abandon() -> None:
    global _guess
    if _guess:
        _guess.scan.close()
    _guess = None


@contextlib.contextmanager
def first_reading() -> Iterator[None]:
    """A guess serves one reading of a key. Any later one must see the edits made since."""
    try:
        yield
        if _guess:
            _guess.improve()
    finally:
        abandon()


class _Guess:
    def __init__(self, folder: str, words: list[str]) -> None:
        self._root = find_root(folder, folder)
        number = xxhash.xxh3_64_intdigest(os.fsencode("\0".join([folder, *words]))) % _GUESSES
        self._local = local_folder(self._root)
        self._file = f"{self._local}/guesses/{number}"
        self._kept_in = _list_in(self._file).split(b"\0")[:-1]
        self._lists = [_list_in(file) for file in self._kept_in]
        self._needed: dict[bytes, int] = {}  # The size of each list, by the file that keeps it.
        self._found: bytes | None = None
        self.scan = _spread(self._root, b"".join(self._lists))

    def take(self, root: str, paths: bytes, kept_in: str) -> bytes | None:
        if root != self._root or not within(kept_in, self._local):
            return None
        self._needed[os.fsencode(kept_in)] = len(paths)
        if paths not in self._lists:
            return None
        self._found = self._found or b"".join(self.scan.parts())
        start = sum(each.count(0) for each in self._lists[: self._lists.index(paths)])
        return self._found[start * 8 : (start + paths.count(0)) * 8]

    def improve(self) -> None:
        sizes = self._needed
        # The call waits for all lists at once, so a long one goes alone.
        needed = [file for file in sizes if sizes[file] > 10 * _LEAST] or list(sizes)
        needed = needed if sum(sizes.values()) >= 2 * _LEAST else []
        if needed != self._kept_in:
            from single_flight import state

            listed = b"\0".join([*needed, b""])
            state.write(self._file, [listed, footer(len(listed))])


_guess: _Guess | None = None


def _spread(root: str, paths: bytes) -> Spread:
    def work(share: slice) -> bytes:  # For the paths that end in it.
        start, stop = (paths.rfind(b"\0", 0, at) + 1 for at in (share.start, share.stop))
        return files.signatures(root, paths[start:stop].split(b"\0")[:-1]).tobytes()

    return Spread(work, len(paths), _LEAST)


def _list_in(path: str | bytes) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb", 0, opener=files.open_file) as file:
        end = file.seek(-_FOOT, os.SEEK_END)
        size = min(int.from_bytes(file.read(_FOOT)), end)
        file.seek(end - size)
        if (paths := file.read(size)).endswith(b"\0"):
            return paths
    return b""
