"""Brings a listing up to date without a walk, if only ordinary files have come or gone."""

import bisect
import contextlib
import os
from array import array

from single_flight.system import files
from single_flight.tree import harmless, rows
from single_flight.tree.clock import Clock
from single_flight.tree.git import Repository
from single_flight.tree.listing import Listing, Selection, digest_of_entries, read_folder
from single_flight.tree.patterns import matcher

_MOST_FOLDERS = 50
_NOTHING_ORDINARY = {".git", ".gitignore", "pyvenv.cfg", "conda-meta", *harmless.REPORT_MARKS}


def amended(
    listing: Listing, signatures: array[int], root: str, selection: Selection, clock: Clock
) -> Listing | None:
    """`signatures` are those of its folders now. In any doubt there is none, and a walk decides."""
    folders, paths = rows.split(listing.folders), rows.split(listing.files)
    moved = [at for at, was in enumerate(listing.signatures) if signatures[at] != was]
    stale = (
        files.signature(os.path.join(root, path)) != was for path, was in listing.rules.items()
    )
    if selection.inputs or len(moved) > _MOST_FOLDERS or any(stale):
        return None
    entries, dropped = bytearray(listing.entries), matcher(selection.dropped)
    added: list[str] = []
    removed: list[str] = []
    for at in moved:
        folder = os.fsdecode(folders[at])
        prefix = "" if folder == "." else f"{folder}/"
        now, place = read_folder(os.path.join(root, folder), clock), slice(at * 16, at * 16 + 16)
        if now.digest != entries[place]:
            listed = _listed_in(paths, prefix)
            new = {n for n in {*now.files} - listed if _is_ordinary(n) and not dropped(prefix + n)}
            gone = listed - now.names()
            was = digest_of_entries([*{*now.files} - new, *gone], now.others)
            if was != entries[place] or listed == gone or not all(map(_is_ordinary, gone)):
                return None
            added += [prefix + name for name in new]
            removed += [prefix + name for name in gone]
        entries[place], signatures[at] = now.digest, now.signature
    if not _are_plainly_untracked(root, listing, added, removed):
        return None
    for path in removed:
        del paths[bisect.bisect_left(paths, os.fsencode(path))]
    for path in added:
        bisect.insort(paths, os.fsencode(path))
    return listing._replace(files=rows.join(paths), signatures=signatures, entries=bytes(entries))


def _listed_in(paths: list[bytes], prefix: str) -> set[str]:
    start = os.fsencode(prefix)
    under = paths[bisect.bisect(paths, start) : bisect.bisect(paths, start + b"\xff")]
    return {os.fsdecode(path[len(start) :]) for path in under if path.find(b"/", len(start)) < 0}


def _is_ordinary(name: str) -> bool:
    kinds = (harmless.is_cache, harmless.is_report, harmless.is_log, harmless.is_scratch)
    is_marked = name in _NOTHING_ORDINARY or name in harmless.REPORT_FOLDERS
    return not is_marked and not any(kind(name) for kind in kinds)


def _are_plainly_untracked(root: str, listing: Listing, added: list[str], gone: list[str]) -> bool:
    """Whether none is ignored, or lies in a cache, behind a link or in another repository."""
    tops = {*os.fsdecode(listing.ignored).split("\0"), *listing.links}
    for path in (*added, *gone):
        parts = path.split("/")
        above = ["/".join(parts[:depth]) for depth in range(1, len(parts))]
        if not tops.isdisjoint([path, *above]) or any(map(harmless.is_cache, parts)):
            return False
        if any(os.path.lexists(f"{root}/{folder}/.git") for folder in above):
            return False
    with contextlib.closing(Repository(root)) as git:
        return os.path.lexists(f"{root}/.git") and not any(map(git.ignores, added))
