"""One `stat` of each of a list of paths, which is most of what a call in a large tree costs.

Most of the rest is imports. So before the command line loads anything else, it has other cores
start on the lists that the same words needed last time. Only the paths are a guess: each signature
is taken after the call began, and serves only a call that asks for exactly that list.
"""

import contextlib
import os
from array import array
from collections.abc import Callable, Iterator

import xxhash

from single_flight.system import files
from single_flight.system.cores import Spread
from single_flight.worktree import find_root, local_folder, within

# In bytes of paths, of which about 40 make one.
_LEAST = 20_000  # What is worth a process.
_LONG = 400_000  # What takes as long as the imports do.

_GUESSES = 256
_FOOT = 8


@contextlib.contextmanager
def started(root: str, paths: bytes, kept_in: str = "") -> Iterator[Callable[[], "array[int]"]]:
    """Other cores begin on the paths, each ended by a zero byte. Gives what finishes the job."""
    if guessed := _guess and _guess.answer(root, paths, kept_in):
        yield guessed
        return
    with contextlib.closing(_spread(root, paths)) as spread:
        yield lambda: array("q", b"".join(spread.parts()))


def signatures(root: str, paths: bytes, kept_in: str = "") -> "array[int]":
    with started(root, paths, kept_in) as finish:
        return finish()


def to_keep(*lists: bytes) -> list[bytes]:
    """What a file that keeps lists must end with, so that a guess needs no parser."""
    return [bytes(_FOOT), *(part for each in lists for part in (each, len(each).to_bytes(_FOOT)))]


def begin(words: list[str]) -> None:
    """Start on the paths that a command line is likely to need."""
    global _guess
    with contextlib.suppress(OSError):
        _guess = _Guess(os.getcwd(), words)


def abandon() -> None:
    global _guess
    if _guess:
        _guess.spread.close()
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
        self._local = local_folder(self._root)
        number = xxhash.xxh3_64_intdigest(os.fsencode("\0".join([folder, *words]))) % _GUESSES
        self._file = f"{self._local}/guesses/{number}"
        self._kept_in = b"".join(_lists_in(self._file)).split(b"\0")[:-1]
        self._needed: dict[bytes, None] = {}
        self._size = 0
        lists = [each for file in self._kept_in for each in _lists_in(file)]
        # All are finished together, so the call does better to scan short ones beside a long one.
        self._lists = [each for each in lists if len(each) > _LONG][:1] or lists
        self._found = array("q")
        self.spread = _spread(self._root, b"".join(self._lists))

    def answer(self, root: str, paths: bytes, kept_in: str) -> Callable[[], "array[int]"] | None:
        if root != self._root or not within(kept_in, self._local):
            return None
        self._needed[os.fsencode(kept_in)] = None
        self._size += len(paths)
        if paths not in self._lists:
            return None
        start = sum(each.count(0) for each in self._lists[: self._lists.index(paths)])
        stop = start + paths.count(0)

        def finish() -> "array[int]":
            self._found = self._found or array("q", b"".join(self.spread.parts()))
            return self._found[start:stop]

        return finish

    def improve(self) -> None:
        needed = list(self._needed) if self._size >= 2 * _LEAST else []
        if needed != self._kept_in:
            from single_flight import state

            state.write(self._file, to_keep(b"\0".join([*needed, b""])))


_guess: _Guess | None = None


def _spread(root: str, paths: bytes) -> Spread:
    def work(share: slice) -> bytes:  # For the paths that end in it.
        start, stop = (paths.rfind(b"\0", 0, at) + 1 for at in (share.start, share.stop))
        return files.signatures(root, paths[start:stop].split(b"\0")[:-1]).tobytes()

    return Spread(work, len(paths), _LEAST)


def _lists_in(path: str | bytes) -> list[bytes]:
    """The lists that a file ends with, the last first, as far back as a size of zero."""
    found: list[bytes] = []
    with contextlib.suppress(OSError), open(path, "rb", 0, opener=files.open_file) as file:
        end = file.seek(-_FOOT, os.SEEK_END)
        while 0 < (size := int.from_bytes(file.read(_FOOT))) <= end:
            start = file.seek(end - size)
            if not (paths := file.read(size)).endswith(b"\0"):
                break
            found.append(paths)
            end = file.seek(start - _FOOT)
    return found
