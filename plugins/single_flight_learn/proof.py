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
_NO_WITNESS = (b"", _UNSURE)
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
        self.held: dict[
            str, tuple[bytes, int]
        ] = {}  # Rows that were checked, with their witnesses.
        self._saved = 0

    def doubtful(self, text: str) -> list[str]:
        """Those of these rows that no witness vouches for."""
        if text == self._text and not self._moved:
            return []
        rows = text.split("\0")[:-1]
        if text == self._text:
            return [*compress(rows, map(self._moved.__contains__, self._owners))]
        proved = self._rows_proved()
        return [row for row in rows if row not in proved]

    def witness(self, path: bytes | None) -> tuple[bytes, int]:
        """A path with its stamps, which must be taken before its read is checked."""
        if path and path not in self._stamps:
            self._stamps[path] = _signature(path)
        return (path, self._stamps[path]) if path else _NO_WITNESS

    def save(self, text: str) -> None:
        """Keep these rows, if enough of them have been newly found to hold."""
        count = sum(signature != _UNSURE for _, signature in self.held.values())
        if count - self._saved < _WORTH_SAVING:
            return
        self._saved = count
        proved, paths = self._rows_proved(), self._paths.split(b"\0")
        top, owners = os.fsencode(f"{self._root}/"), array("i")
        places: dict[tuple[bytes, int], int] = {}
        for row in text.split("\0")[:-1]:
            at = proved.get(row)
            witness = self.held.get(row, _NO_WITNESS)
            witness = witness if at is None else (paths[at], self._signatures[at])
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
