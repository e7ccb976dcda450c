"""Keeps what was worked out from files for as long as their signatures hold."""

import contextlib
import json
import os
from array import array
from collections.abc import Callable
from typing import Any

from single_flight.model.key import Memo
from single_flight.system import files
from single_flight.tree import scan
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.tree.clock import Clock
lazy from single_flight.tree.listing import UNREAD

_FORMAT = 4


class _Memo:
    def __init__(self, workspace: Workspace, parsed: dict[str, Any]) -> None:
        self._clock = Clock(workspace.local and f"{workspace.local}/clock")
        self._before = parsed
        self.parsed: dict[str, Any] = {}
        self.signatures: dict[str, int] = {}

    def watch(self, path: str) -> bool:
        if path not in self.signatures:
            self.signatures[path] = files.signature(path)
            with contextlib.suppress(OSError):
                self._clock.settle(files.changed_at(path))
        return bool(self.signatures[path])

    def distrust(self, path: str) -> None:
        self.signatures[path] = UNREAD

    def names(self, folder: str) -> list[str]:
        self.watch(folder)
        return sorted(state.names(folder))

    def read(self, path: str) -> bytes:
        return state.read(path) if self.watch(path) and os.path.isfile(path) else b""

    def parse[Value](self, path: str, parser: Callable[[bytes], Value]) -> Value:
        self.watch(path)
        label = f"{parser.__name__} {self.signatures[path]}"
        if label not in self.parsed:
            known = label in self._before
            self.parsed[label] = self._before[label] if known else parser(self.read(path))
        value: Value = self.parsed[label]
        return value


def memoize[Value](
    workspace: Workspace,
    name: object,
    compute: Callable[[Memo], Value],
    given: list[str] | None = None,
) -> Value:
    """A value for other `given` texts is replaced, where one of another `name` would be added."""
    places = [f"{folder}/memos/{state.digest([_FORMAT, name])}" for folder in workspace.own]
    parsed = b"{}"
    for place in places:
        if found := state.unpack(state.read(place)):
            record, (signatures, parsed, paths) = found
            if record["given"] == given and scan.signatures(workspace.root, paths) == signatures:
                value: Value = record["value"]
                return value
    memo = _Memo(workspace, json.loads(parsed))
    value = compute(memo)
    inside = (
        path.removeprefix(f"{workspace.root}/") for path in memo.signatures
    )  # Quicker to stat.
    paths = os.fsencode("".join(f"{path}\0" for path in inside))
    blobs = [array("q", memo.signatures.values()).tobytes(), json.dumps(memo.parsed).encode()]
    blobs.append(paths)
    any(state.save(place, {"value": value, "given": given}, blobs) for place in places)
    return value
