"""One `stat` of each of a list of paths, which is most of what a call in a large tree costs.

Most of the rest is imports. So before the command line loads anything else, it has other cores
start on the lists that the same words needed last time. Only the paths are a guess: each signature
is taken after the call began, and serves only a call that asks for exactly that list.
"""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

import xxhash

from single_flight.keys import rows
from single_flight.system import files
from single_flight.system.cores import Spread
from single_flight.system.stdin import open_standard_streams
from single_flight.worktree import find_root, local_folder, within
lazy from single_flight import state
lazy from single_flight.keys.herd import shared
lazy from single_flight.site import Site

# In bytes of paths, of which about 40 make one.
_SHORT = 40_000  # What is not worth guessing or sharing.
_LONG = 400_000  # What takes as long as the imports do.

_GUESSES = 256
_FOOT = 8

type Scan = contextlib.AbstractContextManager[Callable[[], bytes]]


def started(
    root: str, paths: bytes, kept_in: str = "", share: tuple[Site, str] | None = None
) -> Scan:
    """Other cores begin on the paths, each ended by a zero byte. Gives what finishes the job.

    A list that is kept in a file of our state can be guessed. To `share` it with other callers,
    give the site, and a word that tells the list from others in that file.
    """
    if guessed := _guess and _guess.answer(root, paths, kept_in):
        return contextlib.nullcontext(guessed)
    if share and len(paths) > _SHORT:
        return shared(share[0], root, paths, [kept_in, share[1]], _own(root, paths))
    return _own(root, paths)


def signatures(root: str, paths: bytes, kept_in: str = "") -> bytes:
    with started(root, paths, kept_in) as finish:
        return finish()


def to_keep(*lists: bytes) -> list[bytes]:
    """What a file that keeps lists must end with, so that a guess needs no parser."""
    return [bytes(_FOOT), *(part for each in lists for part in (each, len(each).to_bytes(_FOOT)))]


def begin(words: list[str]) -> None:
    """Start on the paths that a command line is likely to need."""
    global _guess
    open_standard_streams()
    with contextlib.suppress(OSError):
        _guess = _Guess(os.getcwd(), words) if hasattr(os, "fork") else None


def abandon() -> None:
    global _guess
    if _guess:
        _guess.undo.close()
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
        self._kept_in = rows.split(b"".join(_lists_in(self._file)))
        self._needed: dict[bytes, None] = {}
        self._size = 0
        self.undo = contextlib.ExitStack()
        first = self._kept_in and self._is_first()
        lists = [each for file in self._kept_in for each in _lists_in(file)] if first else []
        # All are finished together, so the call does better to scan short ones beside a long one.
        self._lists = [each for each in lists if len(each) > _LONG][:1] or lists
        self._finish = self.undo.enter_context(_own(self._root, b"".join(self._lists)))
        self._found = b""

    def _is_first(self) -> bool:
        """The rest of a herd does better to wait, and share a scan."""
        fd = files.open_file(self._file)
        self.undo.callback(os.close, fd)
        return files.try_lock(fd, shared=False)

    def answer(self, root: str, paths: bytes, kept_in: str) -> Callable[[], bytes] | None:
        if root != self._root or not within(kept_in, self._local):
            return None
        self._needed[os.fsencode(kept_in)] = None
        self._size += len(paths)
        if paths not in self._lists:
            return None
        start = sum(each.count(0) for each in self._lists[: self._lists.index(paths)])
        stop = start + paths.count(0)

        def finish() -> bytes:
            self._found = self._found or self._finish()
            return self._found[start * files.SIGNATURE : stop * files.SIGNATURE]

        return finish

    def improve(self) -> None:
        needed = list(self._needed) if self._size > _SHORT else []
        if self._needed and needed != self._kept_in:
            state.write(self._file, to_keep(rows.join(needed)))


_guess: _Guess | None = None


@contextlib.contextmanager
def _own(root: str, paths: bytes) -> Iterator[Callable[[], bytes]]:
    def work(share: slice) -> bytes:  # For the paths that end in it.
        start, stop = (paths.rfind(b"\0", 0, at) + 1 for at in (share.start, share.stop))
        return files.signatures(root, rows.split(paths[start:stop])).tobytes()

    # A fork costs more the more that is loaded, so in a host it takes a longer list to pay.
    with contextlib.closing(Spread(work, len(paths), 300 * len(sys.modules))) as spread:
        yield lambda: b"".join(spread.parts())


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
