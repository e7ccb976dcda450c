"""The state of a task's input files. Content is read only where a signature has changed."""

import contextlib
from array import array
from collections.abc import Iterator

from single_flight.keys import rows, scan
from single_flight.keys.clock import Clock
from single_flight.keys.content import SIZE, UNKNOWN, Reading
from single_flight.keys.index import NOTHING, Index, Snapshot
from single_flight.keys.listing import Listing, Selection, revalidate
from single_flight.site import Site
from single_flight.system.files import SIGNATURE


class Tree:
    """One selection of files in one worktree."""

    def __init__(self, site: Site, selection: Selection, root: str | None = None) -> None:
        self._site = site
        self._root = root or site.root
        self._selection = selection
        self._index = Index(site, selection, self._root)
        self._clock = Clock(site.local and f"{site.local}/clock")
        self.snapshot = NOTHING

    @contextlib.contextmanager
    def looking(self, read: bool) -> Iterator[Listing]:
        """Gives the files' paths, and has other cores look at the files during the block.

        After it, `snapshot` has their signatures, which any later write will change. If `read`,
        it also has all their digests.
        """
        old = self._index.load() if self.snapshot is NOTHING else self.snapshot
        scanned = old.listing.files
        with (
            scan.started(self._root, scanned, self._site, self._index.file, "files") as finish_scan,
            contextlib.ExitStack() as undo,
        ):
            listing, ahead = self._current(old), None
            if not listing or (read and not old.complete):
                undo.enter_context(self._index.alone(30 if read and not old.complete else 1))
                old = self._index.load()
                if not (listing := self._current(old)):
                    listing, ahead = self._walk(read and old is NOTHING, undo)
                elif old.complete or not read:  # Another caller has done the work.
                    undo.close()
            yield listing
            signatures = finish_scan()
            if ahead:
                scanned, (signatures, digests) = rows.join(ahead.paths), ahead.finish()
                old = Snapshot(listing._replace(files=scanned), signatures, digests, False)
            if read and old is NOTHING:  # Reading each file will give its signature.
                signatures = bytes(listing.files.count(0) * SIGNATURE)
            elif scanned != listing.files:
                signatures = self._scan_the_rest(scanned, signatures, listing.files)
            self.snapshot = self._updated(old, listing, signatures, read)
            if self.snapshot is not old:
                self._index.save(self.snapshot)

    def _current(self, old: Snapshot) -> Listing | None:
        folders = scan.signatures(self._root, old.listing.folders, self._site, self._index.file)
        return revalidate(old.listing, array("q", folders), self._root, self._clock)

    def _walk(self, read_ahead: bool, undo: contextlib.ExitStack) -> tuple[Listing, Reading | None]:
        from single_flight.keys.walk import walk

        ahead = None

        def foresee(paths: list[bytes]) -> None:
            nonlocal ahead
            ahead = Reading(self._root, paths, self._clock.settle, sure=False)
            undo.callback(ahead.close)

        return walk(
            self._root, self._selection, self._clock, foresee if read_ahead else None
        ), ahead

    def _scan_the_rest(self, scanned: bytes, signatures: bytes, paths: bytes) -> bytes:
        row = rows.moved(signatures, SIGNATURE, scanned, paths)
        places = rows.blanks(row, SIGNATURE)
        found = scan.signatures(self._root, rows.join(rows.pick(paths, places)))
        rows.fill(row, SIGNATURE, places, found)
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
            found = Reading(self._root, rows.pick(paths, unknown), self._clock.settle).finish()
            rows.fill(stamps, SIGNATURE, unknown, found[0])
            rows.fill(digests, SIZE, unknown, found[1])
        return Snapshot(listing, bytes(stamps), bytes(digests), read or not unknown)
