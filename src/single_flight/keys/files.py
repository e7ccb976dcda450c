"""The state of a task's input files. Content is read only where a signature has changed."""

import contextlib
import itertools
import os
import time
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from single_flight import state
from single_flight.keys import scan
from single_flight.keys.clock import Clock
from single_flight.keys.content import SIZE, UNKNOWN, read_file
from single_flight.keys.listing import Listing, Selection, revalidate, split
from single_flight.site import Site
from single_flight.system.cores import Spread

_FORMAT = 2
_PATIENCE = 30.0  # How long to leave a cold tree to another caller, who may be suspended.


class Snapshot(NamedTuple):
    listing: Listing
    signatures: "array[int]"
    digests: bytes  # `UNKNOWN` for each file that nobody has had to read yet.
    complete: bool


class Tree:
    """One selection of files in one worktree, and its index on disk."""

    def __init__(self, site: Site, selection: Selection, root: str | None = None) -> None:
        self._site = site
        self._root = root or site.root
        self._selection = selection
        self._selected = state.digest(selection)
        # What a plugin derives changes often, and the digests stay good when it does.
        inputs = dict.fromkeys(each.written if each.derived else each for each in selection.inputs)
        name = f"index/{state.digest([_FORMAT, root, list(inputs), selection.dropped])}"
        self._indexes = [f"{folder}/{name}" for folder in site.own]
        self._clock = Clock(site.local and f"{site.local}/clock")
        self._latest: Snapshot | None = None
        self._index = ""  # The one that was loaded.

    def stamps(self) -> Snapshot:
        """The files and their signatures. Any later write will change a signature."""
        return self._refresh(read=False)

    def contents(self) -> Snapshot:
        """The same, with the digest of every file."""
        self._latest = self._latest or self._load()
        if self._latest and self._latest.complete:
            return self._refresh(read=True)
        with self._first_reader():
            self._latest = self._load()
            return self._refresh(read=True)

    def _refresh(self, read: bool) -> Snapshot:
        old = self._latest or self._load()
        listing, signatures = self._scan(old, read)
        same = old and old.listing.files == listing.files and old.signatures == signatures
        if old and same and (old.complete or not read):
            new = old if listing is old.listing else old._replace(listing=listing)
        else:
            self._clock.settle()
            digests = _carry_over(old, listing, signatures)
            unknown = _unknown(digests)
            if read:
                self._read(split(listing.files), unknown, signatures, digests)
            new = Snapshot(listing, signatures, bytes(digests), read or not unknown)
        if new is not old:
            self._save(new)
        self._latest = new
        return new

    def _scan(self, old: Snapshot | None, read: bool) -> tuple[Listing, "array[int]"]:
        """The files and their signatures. One that is about to be read may be left at 0."""
        root, known = self._root, {}
        if old:
            found = scan.signatures(root, old.listing.folders + old.listing.files, self._index)
            count = len(old.listing.signatures)
            if listing := revalidate(old.listing, found[:count], root, self._clock):
                return listing, found[count:]
            known = dict(zip(split(old.listing.files), found[count:], strict=True))
        from single_flight.keys.walk import walk

        listing = walk(root, self._selection, self._clock)
        paths = split(listing.files)
        if old or not read:
            new = [path for path in paths if not known.get(path)]
            known.update(zip(new, scan.signatures(root, b"\0".join([*new, b""])), strict=True))
        return listing, array("q", map(known.get, paths, itertools.repeat(0)))

    def _read(
        self,
        paths: list[bytes],
        places: Sequence[int],
        signatures: "array[int]",
        digests: bytearray,
    ) -> None:
        """Fill in the files at some places."""
        prefix, settle = os.fsencode(self._root) + b"/", self._clock.settle

        def work(share: slice) -> bytes:
            pairs = [read_file(prefix + paths[at], settle) for at in places[share]]
            stamps, found = zip(*pairs, strict=True)
            return array("q", stamps).tobytes() + b"".join(found)

        parts = Spread(work, len(places), 200).parts()
        stamps = array("q", b"".join([part[: len(part) // 3] for part in parts]))
        found = b"".join([part[len(part) // 3 :] for part in parts])
        if len(places) == len(paths):
            signatures[:], digests[:] = stamps, found
            return
        for number, at in enumerate(places):
            signatures[at] = stamps[number]
            digests[at * SIZE : (at + 1) * SIZE] = found[number * SIZE : (number + 1) * SIZE]

    @contextlib.contextmanager
    def _first_reader(self) -> Iterator[None]:
        """Have one caller of a herd read a cold tree, and the others use its index."""
        deadline = time.monotonic() + _PATIENCE
        with contextlib.ExitStack() as undo:
            for index in self._indexes:
                latch = undo.enter_context(contextlib.closing(self._site.latch(f"{index}.lock")))
                undo.callback(latch.release)
                with contextlib.suppress(OSError):
                    while not latch.take() and time.monotonic() < deadline:
                        latch.wait(0.5)
                    break
            yield

    def _load(self) -> Snapshot | None:
        def age(path: str) -> float:
            with contextlib.suppress(OSError):
                return -os.stat(path).st_mtime
            return 0

        for index in sorted(self._indexes, key=age):
            if found := state.unpack(state.read(index)):
                record, (stamps, entries, signatures, digests, folders, paths, _) = found
                self._index = index
                links, rules = record["links"], record["rules"]
                if record.get("selection") != self._selected:
                    rules = {".": 0}  # It never holds, so the tree is walked again.
                listing = Listing(paths, links, rules, folders, array("q", stamps), entries)
                return Snapshot(listing, array("q", signatures), digests, record["complete"])
        return None

    def _save(self, snapshot: Snapshot) -> None:
        listing = snapshot.listing
        record = {"links": listing.links, "rules": listing.rules, "complete": snapshot.complete}
        record["selection"] = self._selected
        blobs = [listing.signatures.tobytes(), listing.entries, snapshot.signatures.tobytes()]
        blobs += [snapshot.digests, listing.folders, listing.files]
        blobs.append(scan.footer(len(listing.folders) + len(listing.files)))
        any(state.save(index, record, blobs) for index in self._indexes)


def _carry_over(old: Snapshot | None, listing: Listing, signatures: "array[int]") -> bytearray:
    """The digests that are still good, in their files' new places."""
    if old is None:
        return bytearray(len(signatures) * SIZE)
    if old.listing.files == listing.files:
        digests = bytearray(old.digests)
        for at in differing(old.signatures.tobytes(), signatures.tobytes(), signatures.itemsize):
            digests[at * SIZE : (at + 1) * SIZE] = UNKNOWN
        return digests
    # A signature holds the inode, so it finds its file wherever that now is in the list.
    starts = dict(zip(old.signatures, range(0, len(old.digests), SIZE), strict=True))
    known = old.digests + UNKNOWN
    found = [starts.get(signature, len(old.digests)) for signature in signatures]
    return bytearray().join([known[start : start + SIZE] for start in found])


def _unknown(digests: bytearray) -> Sequence[int]:
    if digests == bytes(len(digests)):
        return range(len(digests) // SIZE)
    found = []
    start = digests.find(UNKNOWN)
    while start >= 0:
        at = -(-start // SIZE)
        if digests[at * SIZE : (at + 1) * SIZE] == UNKNOWN:
            found.append(at)
        start = digests.find(UNKNOWN, (at + 1) * SIZE)
    return found


def differing(old: bytes, new: bytes, size: int) -> Iterator[int]:
    """The places at which two equally long rows of items differ."""
    block = size * 256
    for start in range(0, len(new), block):
        if old[start : start + block] != new[start : start + block]:
            for at in range(start, min(start + block, len(new)), size):
                if old[at : at + size] != new[at : at + size]:
                    yield at // size
