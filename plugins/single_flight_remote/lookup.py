"""Finds a result in three round trips: the names, the heads that may serve, and one body."""

import errno
import itertools
import time
from collections.abc import Callable, Iterator

from single_flight import api
from single_flight_remote.bucket import Bucket, Request
from single_flight_remote.objects import (
    Entry,
    Invalid,
    entry_of,
    folder_of,
    unpack_body,
    unpack_head,
)

PATIENCE = 2.0  # Seconds that one lookup may spend in waiting for the store.
_AT_ONCE = 16  # Heads that are asked for together. A lookup ends when so many were valid.
_MOST_HEADS = 4 * _AT_ONCE
_SMALL = 256 << 10  # So many bytes of bodies come with their heads, which saves a round trip.


class Lookup:
    def __init__(self, bucket: Bucket, key: bytes) -> None:
        self._bucket, self._key = bucket, key
        self._found: dict[str, tuple[Entry, bytes]] = {}  # What has come so far, by flight.
        self._patience = PATIENCE

    def entries(self, identity: str) -> list[Entry]:
        self._patience, folder = PATIENCE, folder_of(identity)
        names = self._await(self._bucket.names(folder))
        return [entry for name, size in names if (entry := entry_of(folder, name, size))]

    def results(
        self, identity: str, oldest: float, is_current: Callable[[str], bool]
    ) -> Iterator[api.Result]:
        """Raises `Invalid` at the end if one was passed over, as that may be why none served."""
        entries = [each for each in self.entries(identity) if time.time() - each.stored <= oldest]
        current, others = [], []
        for entry in entries:
            if is_current(entry.digest):
                current.append(entry)
            elif entry.source != "assumed":  # Learned reads may hold in a worktree that differs.
                others.append(entry)
        faults: list[Invalid] = []
        for group in (current, others):
            valid = self._valid(group[:_MOST_HEADS], identity, faults)
            yield from itertools.islice(valid, _AT_ONCE)
        if faults:
            raise faults[0]

    def body(self, result: api.Result) -> Iterator[bytes]:
        if result.flight not in self._found:
            raise FileNotFoundError(errno.ENOENT, "the result has left it")
        entry, data = self._found[result.flight]
        rest = self._bucket.rest_of(entry.path, len(data)) if len(data) < entry.size else ()
        size = result.log_size + sum(size for _, size in result.contents.values())
        return unpack_body(data, itertools.chain([data[entry.head :]], rest), size, self._key)

    def forget(self, result: api.Result) -> None:
        self._found.pop(result.flight, None)

    def _valid(
        self, entries: list[Entry], identity: str, faults: list[Invalid]
    ) -> Iterator[api.Result]:
        for wave in itertools.batched(entries, _AT_ONCE, strict=False):
            room = _SMALL // len(wave)
            sizes = (each.size if each.size - each.head <= room else each.head for each in wave)
            asked = [self._bucket.start_of(e.path, n) for e, n in zip(wave, sizes, strict=True)]
            for entry, request in zip(wave, asked, strict=True):
                try:
                    result = unpack_head(entry, data := self._await(request), identity, self._key)
                except FileNotFoundError:  # It has expired since it was listed.
                    continue
                except Invalid as fault:
                    faults.append(fault)
                    continue
                self._found[str(result.flight)] = entry, data
                yield result

    def _await[Value](self, request: Request[Value]) -> Value:
        """The time that the core takes to check a result is not the store's."""
        began = time.monotonic()
        try:
            return request.answer(self._patience)
        finally:
            self._patience -= time.monotonic() - began
