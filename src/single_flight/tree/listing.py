"""The list of a task's input files, with what shows that the list is still right."""

import contextlib
import os
from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple
lazy import bisect

import xxhash

from single_flight.system import files
from single_flight.tree.clock import Clock
from single_flight.tree.patterns import Pattern, lineage
from single_flight.tree.rows import split

# Tools create and remove these all the time, and they never make a listing wrong.
_NOISE = {"__pycache__/True", ".single-flight/True"}
# The signature of a folder that cannot be read. None has it, so each caller tries for itself.
UNREAD = 1


class Selection(NamedTuple):
    inputs: tuple[Pattern, ...]
    dropped: tuple[Pattern, ...]  # `exclude` and `outputs`


class Listing(NamedTuple):
    files: bytes  # Sorted paths, each ended by a zero byte.
    links: dict[str, str]
    rules: dict[str, int]  # The signature of each file that decides what counts.
    folders: bytes
    signatures: array[int]  # Of the folders.
    entries: bytes  # Of the folders: sixteen bytes each.
    ignored: bytes = b""  # The topmost paths that git ignores, of those that count.
    reports: Sequence[str] = ()
    empty: Sequence[str] = ()  # Folders that git does not ignore, with nothing that counts.


class Folder(NamedTuple):
    signature: int
    digest: bytes  # Of its entries.
    files: list[str]  # The names of its plain files.
    others: list[os.DirEntry[str]]

    def names(self) -> set[str]:
        return {*self.files, *[entry.name for entry in self.others]}


def read_folder(path: str, clock: Clock) -> Folder:
    try:
        status = files.status(path)
        clock.settle(status.st_ctime_ns)
        plain: list[str] = []
        others = []
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    plain.append(entry.name)
                else:
                    others.append(entry)
        digest = digest_of_entries(plain, others)
    except OSError:
        return Folder(UNREAD if os.path.isdir(path) else files.signature(path), bytes(16), [], [])
    return Folder(files.signature_of(status), digest, plain, others)


def digest_of_entries(plain: list[str], others: list[os.DirEntry[str]]) -> bytes:
    names = sorted({*plain, *map(_describe, others)} - _NOISE)
    return xxhash.xxh3_128_digest(os.fsencode("\0".join(names)))


def _describe(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return f"{entry.name}/{os.path.isdir(entry.path)}/{link_text(entry.path)}"
    return f"{entry.name}/{entry.is_dir()}"


def link_text(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""


def revalidate(listing: Listing, signatures: array[int], root: str, clock: Clock) -> Listing | None:
    """The listing, with its folders' signatures as they are now, if a walk would find the same."""
    if any(files.signature(os.path.join(root, path)) != was for path, was in listing.rules.items()):
        return None
    if signatures == listing.signatures:
        return listing
    folders = split(listing.folders)
    for at, (folder, was) in enumerate(zip(folders, listing.signatures, strict=True)):
        if signatures[at] != was:
            now = read_folder(os.path.join(root, os.fsdecode(folder)), clock)
            signatures[at] = now.signature
            if now.digest != listing.entries[at * 16 : at * 16 + 16]:
                return None
    return listing if signatures == listing.signatures else listing._replace(signatures=signatures)


def holds(listing: Listing, start: bytes) -> bool:
    """Whether a listed path, with the zero byte that ends it, starts in this way."""
    return listing.files.startswith(start) or b"\0" + start in listing.files


def ignored_top(listing: Listing) -> Callable[[str], str]:
    """Gives the topmost ignored path that a path is at or under, if there is one."""
    tops = set(os.fsdecode(listing.ignored).split("\0")[:-1])
    return lambda path: next(filter(tops.__contains__, lineage(path)), "")


def largest_ignored(listing: Listing) -> tuple[int, str]:
    """The most files that one ignored folder adds, and that folder."""
    paths = split(listing.files)
    sizes = (
        (bisect.bisect(paths, top + b"0") - bisect.bisect(paths, top + b"/"), os.fsdecode(top))
        for top in split(listing.ignored)
    )
    return max(sizes, default=(0, ""))


def touched_folder(listing: Listing, root: str, since: float) -> str:
    """A folder in which a file has come and gone since a moment, and nothing else was done."""
    for folder in map(os.fsdecode, split(listing.folders)):
        with contextlib.suppress(OSError):
            if files.status(path := os.path.join(root, folder)).st_mtime > since:
                entries = (
                    f"{path}/{name}" for name in {*os.listdir(path)} - {".git", ".single-flight"}
                )
                if all(
                    files.status(each, follow_symlinks=False).st_ctime < since for each in entries
                ):
                    return folder
    return ""


def named(listing: Listing, name: str) -> list[str]:
    """The paths of the files that have a name."""
    paths, ending, found = listing.files, os.fsencode(name) + b"\0", []
    at = paths.find(ending)
    while at >= 0:
        folder = paths[paths.rfind(b"\0", 0, at) + 1 : at]
        if folder[-1:] in (b"", b"/"):
            found.append(os.fsdecode(folder) + name)
        at = paths.find(ending, at + 1)
    return found


def moved_folder(listing: Listing, root: str) -> str:
    """A folder of inputs that has been moved away and back, which leaves its files' stamps alone.

    Moving it sets its time of change, but not its time of modification, as a new entry would.
    """
    folders = split(listing.folders)
    now = files.signatures(root, folders)
    for folder, was, signature in zip(folders, listing.signatures, now, strict=True):
        if was not in (signature, UNREAD) and holds(listing, folder + b"/"):
            status = files.status(os.path.join(root, os.fsdecode(folder)))
            if status.st_ctime - status.st_mtime > 0.001:
                return os.fsdecode(folder)
    return ""
