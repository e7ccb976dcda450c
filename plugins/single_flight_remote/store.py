"""The shared store as the core sees it. A call that the local store answers loads no more."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import BinaryIO

from single_flight import api
from single_flight_remote.settings import Settings
lazy from single_flight_remote.bucket import Bucket
lazy from single_flight_remote.lookup import Lookup
lazy from single_flight_remote.objects import flight_digest, pack
lazy from single_flight_remote.outage import Outage
lazy from single_flight_remote.stream import as_file


class SharedStore:
    remote = True

    def __init__(
        self,
        settings: Settings,
        folders: Sequence[str] = (),
        oldest: float = math.inf,
        is_current: Callable[[str], bool] = lambda _: True,
    ) -> None:
        """`folders` hold the machine's state. Results over `oldest` seconds old are left out."""
        self._settings, self._folders = settings, folders
        self._oldest, self._is_current = oldest, is_current
        self.read_only = not settings.writes

    def results(self, identity: str) -> Iterator[api.Result]:
        return self._watched(self._lookup.results(identity, self._oldest, self._is_current))

    def open(self, result: api.Result) -> BinaryIO:
        return as_file(self._watched(self._lookup.body(result)))

    def put(self, result: api.Result, body: Iterable[bytes]) -> None:
        with self._outage.watching():
            self._bucket.put(*pack(result, body, self._settings.key))

    def forget(self, result: api.Result) -> None:
        self._lookup.forget(result)
        for entry in self._lookup.entries(result.identity):
            if entry.flight == flight_digest(result):
                self._bucket.delete(entry.path)

    def _watched[Item](self, items: Iterator[Item]) -> Iterator[Item]:
        with self._outage.watching():
            yield from items

    @functools.cached_property
    def _bucket(self) -> Bucket:
        return Bucket(self._settings)

    @functools.cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._bucket, self._settings.key)

    @functools.cached_property
    def _outage(self) -> Outage:
        return Outage(self._settings.url, self._folders)
