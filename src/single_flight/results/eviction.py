"""Keeps the store under its cap, by removing what was used least recently."""

import contextlib
import os
from array import array
from collections.abc import Iterable

from single_flight.workspace import state

_BLOCK = 4096  # What the smallest result takes on disk.
_LONGEST_TALLY = 1 << 12
_LEAST_ROOM = 4 << 20


def count(folder: str, size: int, cap: int) -> None:
    """Add a new result to the tally, which spares most flights a look at the whole store."""
    tally = f"{folder}/store.tally"
    sizes = array("q", [max(size, _BLOCK)])
    with contextlib.suppress(OSError), open(state.create(tally, os.O_APPEND), "wb") as file:
        file.write(sizes)
    data = state.read(tally)
    sizes = array("q", data if len(data) % sizes.itemsize == 0 else b"")
    # The first entry is the last look's total, so a tally of one entry has been lost or is new.
    if not 1 < len(sizes) < _LONGEST_TALLY or min(sizes) < 0 or sum(sizes) > cap:
        state.write(tally, [array("q", [evict(folder, cap)]).tobytes()])


def trim(paths: Iterable[str], room_for: int) -> None:
    """Keep the most recently used files, in the room that so many of the largest would take."""
    found = []
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            found.append((max(status.st_atime, status.st_mtime), max(status.st_size, _BLOCK), path))
    room = max([_LEAST_ROOM, *(size * room_for for _, size, _ in found)])
    for _, size, path in sorted(found, reverse=True):
        room -= size
        if room < 0:
            state.remove(path)


def evict(folder: str, cap: int) -> int:
    """Get under the cap, with a tenth to spare, and return the size of what is left."""
    found = []
    for path in stored_files(folder):
        with contextlib.suppress(OSError):
            status = os.stat(path)
            found.append((status.st_mtime_ns, max(status.st_size, _BLOCK), path))
    total = sum(size for _, size, _ in found)
    goal = cap if total <= cap else cap * 0.9
    found.sort()
    for place, (_, size, path) in enumerate(found, 1):
        if total <= (cap if place == len(found) else goal):
            break
        remove_stored(path)
        total -= size
    return total


def stored_files(folder: str) -> list[str]:
    """The results in a state folder, with those that 0.2.0 keeps in `results`."""
    identities = (f"{folder}/store/{name}" for name in state.names(f"{folder}/store"))
    return [
        f"{each}/{name}"
        for each in (*identities, f"{folder}/results")
        for name in state.names(each)
    ]


def remove_stored(path: str) -> None:
    state.remove(path)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(path))
