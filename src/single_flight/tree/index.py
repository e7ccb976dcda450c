"""What is known of one selection of files, as it is kept on disk between calls."""

import contextlib
import os
import time
from array import array
from collections.abc import Iterator
from typing import NamedTuple

from single_flight.tree.listing import Listing, Selection
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_FORMAT = 6
_NEVER_HOLDS = {".": 0}  # Under these rules, the tree is walked again.


class Snapshot(NamedTuple):
    listing: Listing
    signatures: bytes
    digests: bytes  # Blank for each file that nobody has had to read yet.
    complete: bool = False


NOTHING = Snapshot(Listing(b"", {}, _NEVER_HOLDS, b"", array("q"), b""), b"", b"")


class Index:
    def __init__(self, workspace: Workspace, selection: Selection, root: str) -> None:
        self._workspace = workspace
        self._selected = state.digest(selection)
        # What a plugin derives changes often, and the digests stay good when it does.
        inputs = dict.fromkeys(each.written if each.derived else each for each in selection.inputs)
        name = f"index/{state.digest([_FORMAT, root, list(inputs), selection.dropped])}"
        self._files = [f"{folder}/{name}" for folder in workspace.own]
        self.name = name

    def load(self) -> Snapshot:
        def age(path: str) -> float:
            with contextlib.suppress(OSError):
                return -os.stat(path).st_mtime
            return 0

        for file in sorted(self._files, key=age):
            if found := state.unpack(state.read(file)):
                record, (ignored, stamps, entries, signatures, digests, folders, paths) = found
                rules = record["rules"] if record["selection"] == self._selected else _NEVER_HOLDS
                listing = Listing(
                    paths,
                    record["links"],
                    rules,
                    folders,
                    array("q", stamps),
                    entries,
                    ignored,
                    record["reports"],
                    record["empty"],
                )
                return Snapshot(listing, signatures, digests, record["complete"])
        return NOTHING

    def save(self, snapshot: Snapshot) -> None:
        listing = snapshot.listing
        record = {"links": listing.links, "rules": listing.rules, "complete": snapshot.complete}
        record |= {"selection": self._selected, "reports": listing.reports, "empty": listing.empty}
        blobs = [
            listing.ignored,
            listing.signatures.tobytes(),
            listing.entries,
            snapshot.signatures,
        ]
        blobs += [snapshot.digests, listing.folders, listing.files]
        any(state.save(file, record, blobs) for file in self._files)

    @contextlib.contextmanager
    def exclusively(self, patience: float) -> Iterator[None]:
        """Have one of many callers walk or read a tree, and the others use what it saves.

        That caller may be suspended, so they wait only for so many seconds.
        """
        deadline = time.monotonic() + patience
        with contextlib.ExitStack() as undo:
            for file in self._files:
                latch = undo.enter_context(
                    contextlib.closing(self._workspace.latch(f"{file}.lock"))
                )
                undo.callback(latch.release)
                with contextlib.suppress(OSError):
                    while not latch.take() and time.monotonic() < deadline:
                        latch.wait(0.5)
                    break
            yield
