"""The reads that last held for a task in this worktree, each with a path that vouches for it.

A file vouches for itself, and a folder for its listing, its links and what it lacks. While that
witness keeps its stamps, the read holds. So a check is mostly one `stat` for each file that was
read, and a new result costs only the reads in which it differs.
"""

import os
from array import array
from itertools import compress
from operator import ne

from single_flight import api
from single_flight_learn.digests import is_settled

_UNSURE = 1  # No witness has this signature.
_WORTH_SAVING = 40  # Reads.


class Proof:
    """A row is a read as `Reads` keeps it, with no zero byte at its end."""

    def __init__(self, workspace: api.Workspace, name: object) -> None:
        self._root = workspace.root
        self._files = [f"{folder}/index/proof-{api.digest(name)}" for folder in workspace.own]
        text, owners, paths, signatures = next(
            filter(None, map(api.load_blobs, self._files)), [b""] * 4
        )
        self._text, self._owners = text.decode(errors="surrogatepass"), array("i", owners)
        self._paths, self._signatures = paths, array("q", signatures)
        now = array("q", api.signatures(self._root, paths))
        self._moved = set(compress(range(len(now)), map(ne, now, self._signatures, strict=True)))
        self._proved: dict[str, int] | None = None
        self._stamps: dict[bytes, int] = {}
        self._new: dict[str, tuple[bytes, int]] = {}

    def doubtful(self, text: str) -> list[str]:
        """Those of these rows that no witness vouches for."""
        rows = text.split("\0")[:-1]
        if text == self._text:
            return [*compress(rows, map(self._moved.__contains__, self._owners))]
        proved = self._rows_proved()
        return [row for row in rows if row not in proved]

    def witness(self, row: str, path: bytes | None) -> None:
        """Take the stamps of a row's witness, which must come before the row is checked."""
        if path and path not in self._stamps:
            self._stamps[path] = _signature(path)
        self._new[row] = (path, self._stamps[path]) if path else (b"", _UNSURE)

    def save(self, text: str, checked: list[str]) -> None:
        """All rows of the text hold, and these were checked."""
        if sum(self._new[row][1] != _UNSURE for row in checked) < _WORTH_SAVING:
            return
        proved, paths = self._rows_proved(), self._paths.split(b"\0")
        top, owners = os.fsencode(f"{self._root}/"), array("i")
        places: dict[tuple[bytes, int], int] = {}
        for row in text.split("\0")[:-1]:
            at = proved.get(row)
            witness = self._new[row] if at is None else (paths[at], self._signatures[at])
            witness = (witness[0].removeprefix(top), witness[1])  # It is quicker to stat.
            owners.append(places.setdefault(witness, len(places)))
        blobs = [
            text.encode(errors="surrogatepass"),
            owners.tobytes(),
            b"".join(path + b"\0" for path, _ in places),
            array("q", (signature for _, signature in places)).tobytes(),
        ]
        any(api.save_record(file, {}, blobs) for file in self._files)

    def _rows_proved(self) -> dict[str, int]:
        if self._proved is None:
            pairs = zip(self._text.split("\0"), self._owners, strict=False)
            self._proved = {row: at for row, at in pairs if at not in self._moved}
        return self._proved


def _signature(path: bytes) -> int:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return 0
    except OSError:
        return _UNSURE
    return api.signature_of(status) if is_settled(status) else _UNSURE
