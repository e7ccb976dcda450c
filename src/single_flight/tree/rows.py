"""Sorted paths, each ended by a zero byte, and rows of bytes that hold an item for each path.

Whole blocks are compared and copied, so a small change to a large tree takes few steps in Python.
"""

from collections.abc import Iterable, Iterator, Sequence


def split(paths: bytes) -> list[bytes]:
    return paths.split(b"\0")[:-1]


def join(paths: Iterable[bytes]) -> bytes:
    return b"\0".join([*paths, b""])


def moved(row: bytes, size: int, old: bytes, new: bytes) -> bytearray:
    """The items of the `old` paths, in their places among the `new`. Other places are blank."""
    if old == new:
        return bytearray(row)
    found = bytearray(new.count(0) * size)
    for was, now, count in _runs_in_common(old, new):
        found[now * size : (now + count) * size] = row[was * size : (was + count) * size]
    return found


def missing(paths: bytes, others: bytes) -> list[bytes]:
    """The paths that are not among the others."""
    if paths == others:
        return []
    return pick(paths, blanks(moved(b"\1" * others.count(0), 1, others, paths), 1))


def _runs_in_common(old: bytes, new: bytes) -> Iterator[tuple[int, int, int]]:
    """The place of each run in either list, and its length."""
    was = now = left = right = reach = 0
    while left < len(old) and right < len(new):
        run = old[left : old.index(0, min(left + reach, len(old) - 1)) + 1]
        if new.startswith(run, right):
            yield was, now, (count := run.count(0))
            was, now, left, right = was + count, now + count, left + len(run), right + len(run)
            reach = 2 * len(run)
        elif reach:
            reach = 0
        elif run < (other := new[right : new.index(0, right) + 1]):
            was, left = was + 1, left + len(run)
        else:
            now, right = now + 1, right + len(other)


def differing(old: bytes | bytearray, new: bytes | bytearray, size: int) -> Iterator[int]:
    """The places at which two equally long rows differ."""
    block = size * 256
    for start in range(0, len(new), block):
        if old[start : start + block] != new[start : start + block]:
            for at in range(start, min(start + block, len(new)), size):
                if old[at : at + size] != new[at : at + size]:
                    yield at // size


def blanks(row: bytearray, size: int) -> Sequence[int]:
    if row == bytes(len(row)):
        return range(len(row) // size)
    blank, found = bytes(size), []
    start = row.find(blank)
    while start >= 0:
        at = -(-start // size)
        if row.startswith(blank, at * size):
            found.append(at)
        start = row.find(blank, (at + 1) * size)
    return found


def fill(row: bytearray, size: int, places: Sequence[int], items: bytes) -> None:
    if len(items) == len(row):
        row[:] = items
        return
    for number, at in enumerate(places):
        row[at * size : (at + 1) * size] = items[number * size : (number + 1) * size]


def pick(paths: bytes, places: Sequence[int]) -> list[bytes]:
    """The paths at some places, which are in order."""
    listed = paths.split(b"\0", places[-1] + 1) if places else []
    return [listed[at] for at in places]
