"""Keeps what was worked out from files for as long as their signatures hold."""

import contextlib
import json
import os
from array import array
from collections.abc import Callable
from typing import Any

from single_flight import state
from single_flight.keys import scan
from single_flight.keys.clock import Clock
from single_flight.keys.listing import UNREAD
from single_flight.site import Site
from single_flight.system import files

_FORMAT = 3


class Memo:
    """Reads files for a computation, and notes each so that a change has it done again."""

    def __init__(self, site: Site, parsed: dict[str, Any]) -> None:
        self._clock = Clock(site.local and f"{site.local}/clock")
        self._before = parsed
        self.parsed: dict[str, Any] = {}
        self.signatures: dict[str, int] = {}

    def watch(self, path: str) -> bool:
        """Depend on a path, before looking at it. Returns whether it exists."""
        if path not in self.signatures:
            self.signatures[path] = files.signature(path)
            with contextlib.suppress(OSError):
                self._clock.settle(files.changed_at(path))
        return bool(self.signatures[path])

    def distrust(self, path: str) -> None:
        """Keep the result from other callers, who may be able to read what we could not."""
        self.signatures[path] = UNREAD

    def names(self, folder: str) -> list[str]:
        self.watch(folder)
        return sorted(state.names(folder))

    def read(self, path: str) -> bytes:
        """A file's content, which is empty if there is no such file."""
        return state.read(path) if self.watch(path) and os.path.isfile(path) else b""

    def parse[Value](self, path: str, parser: Callable[[bytes], Value]) -> Value:
        """What a file parses to, which JSON must carry. Only a changed file is read again."""
        self.watch(path)
        label = f"{parser.__name__} {self.signatures[path]}"
        if label not in self.parsed:
            known = label in self._before
            self.parsed[label] = self._before[label] if known else parser(self.read(path))
        value: Value = self.parsed[label]
        return value


def memoize[Value](
    site: Site, name: object, compute: Callable[[Memo], Value], given: list[str] | None = None
) -> Value:
    """A value for other `given` texts is replaced, where one of another `name` would be added."""
    places = [f"{folder}/memos/{state.digest([_FORMAT, name])}" for folder in site.own]
    parsed = b"{}"
    for place in places:
        if found := state.unpack(state.read(place)):
            record, (signatures, parsed, _, paths, _) = found
            if record["given"] == given and scan.signatures(site.root, paths, place) == signatures:
                value: Value = record["value"]
                return value
    memo = Memo(site, json.loads(parsed))
    value = compute(memo)
    inside = (path.removeprefix(f"{site.root}/") for path in memo.signatures)  # Quicker to stat.
    paths = os.fsencode("".join(f"{path}\0" for path in inside))
    blobs = [array("q", memo.signatures.values()).tobytes(), json.dumps(memo.parsed).encode()]
    blobs += scan.to_keep(paths)
    any(state.save(place, {"value": value, "given": given}, blobs) for place in places)
    return value
