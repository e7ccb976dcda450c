"""The state of a task's input files. Content is read only where a signature has changed."""

import contextlib
from array import array
from collections.abc import Callable, Generator, Iterator

from single_flight.system.files import SIGNATURE
from single_flight.tree import rows, scan
from single_flight.tree.clock import Clock
from single_flight.tree.content import SIZE, UNKNOWN, Reading
from single_flight.tree.index import NOTHING, Index, Snapshot
from single_flight.tree.listing import Listing, Selection, ignored_top, revalidate
from single_flight.workspace.folders import Workspace
lazy from single_flight.tree.amend import amended
lazy from single_flight.tree.shared_scan import shared
lazy from single_flight.tree.walk import walk

_WORTH_SHARING = 40_000  # Bytes of paths, of which about 40 make one.


class Tree:
    """One selection of files in one worktree."""

    def __init__(self, workspace: Workspace, selection: Selection, root: str) -> None:
        self._workspace = workspace
        self._root = root
        self._selection = selection
        self._index = Index(workspace, selection, self._root)
        self._clock = Clock(workspace.local and f"{workspace.local}/clock")
        self.snapshot = NOTHING

    @contextlib.contextmanager
    def looking(self, read: bool) -> Iterator[Listing]:
        """Gives the files' paths, and has other cores look at the files during the block.

        After it, `snapshot` has their signatures, which any later write will change. If `read`,
        it also has all their digests.
        """
        old = self._index.load() if self.snapshot is NOTHING else self.snapshot
        scanned = old.listing.files
        with self._scan(scanned, "files") as finish_scan, contextlib.ExitStack() as undo:
            listing = self._current(old)
            if not listing or (read and not old.complete):
                undo.enter_context(self._index.exclusively(30 if read and not old.complete else 1))
                old = self._index.load()
                listing = self._current(old)
                if listing and (old.complete or not read):  # Another caller has done the work.
                    undo.close()
            if read and old is NOTHING:
                new = yield from self._first_reading(undo)
            else:
                yield (listing := listing or self._amended(old.listing) or self._walk())
                signatures = self._signatures(listing, scanned, finish_scan())
                new = self._updated(old, listing, signatures, read)
            if new is not old:
                self._index.save(new)
            self.snapshot = new

    def _first_reading(self, undo: contextlib.ExitStack) -> Generator[Listing, None, Snapshot]:
        """Other cores read what git tracks during the walk, and reading gives signatures too."""
        begun: list[Reading] = []

        def foresee(paths: list[bytes]) -> None:
            begun.append(Reading(self._root, paths, self._clock.settle, sure=False))
            undo.callback(begun[0].close)

        yield (listing := self._walk(foresee))
        known = NOTHING
        for reading in begun:
            known = Snapshot(listing._replace(files=rows.join(reading.paths)), *reading.finish())
        signatures = rows.moved(known.signatures, SIGNATURE, known.listing.files, listing.files)
        return self._updated(known, listing, bytes(signatures), read=True)

    def _scan(self, paths: bytes, kind: str) -> scan.Scan:
        """Later readings are made with the task's locks held, so they wait for nobody's scan."""
        own = scan.started(self._root, paths)
        if self.snapshot is not NOTHING or len(paths) <= _WORTH_SHARING:
            return own
        return shared(self._workspace, self._root, paths, [self._index.name, kind], own)

    def _current(self, old: Snapshot) -> Listing | None:
        with self._scan(old.listing.folders, "folders") as finish:
            return revalidate(old.listing, array("q", finish()), self._root, self._clock)

    def _amended(self, listing: Listing) -> Listing | None:
        signatures = array("q", scan.signatures(self._root, listing.folders))
        return amended(listing, signatures, self._root, self._selection, self._clock)

    def _walk(self, foresee: Callable[[list[bytes]], None] | None = None) -> Listing:
        return walk(self._root, self._selection, self._clock, foresee)

    def _signatures(self, listing: Listing, scanned: bytes, found: bytes) -> bytes:
        """Those of the listed files, given what was found for the files that were scanned."""
        if scanned == listing.files:
            return found
        row = rows.moved(found, SIGNATURE, scanned, listing.files)
        places = rows.blanks(row, SIGNATURE)
        rest = scan.signatures(self._root, rows.join(rows.pick(listing.files, places)))
        rows.fill(row, SIGNATURE, places, rest)
        return bytes(row)

    def _updated(self, old: Snapshot, listing: Listing, signatures: bytes, read: bool) -> Snapshot:
        before, paths = old.listing.files, listing.files
        if before == paths and old.signatures == signatures and (old.complete or not read):
            return old if listing is old.listing else old._replace(listing=listing)
        self._clock.settle()
        digests = rows.moved(old.digests, SIZE, before, paths)
        was = rows.moved(old.signatures, SIGNATURE, before, paths)
        for at in rows.differing(was, signatures, SIGNATURE):
            digests[at * SIZE : (at + 1) * SIZE] = UNKNOWN
        stamps = bytearray(signatures)
        unknown = rows.blanks(digests, SIZE)
        if read:
            found = Reading(
                self._root,
                rows.pick(paths, unknown),
                self._clock.settle,
                ignored=ignored_top(listing),
            ).finish()
            rows.fill(stamps, SIGNATURE, unknown, found[0])
            rows.fill(digests, SIZE, unknown, found[1])
        return Snapshot(listing, bytes(stamps), bytes(digests), read or not unknown)
