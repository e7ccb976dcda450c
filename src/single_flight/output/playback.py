"""Shows a flight's output to a caller who may have another terminal, or another worktree.

Followers and replays never get a terminal query, whose answer would land in their shell.
"""

import os
import re
from collections.abc import Sequence
from typing import BinaryIO
lazy import json

from single_flight.model.result import Result
from single_flight.output.console import STDERR, STDOUT, Console
from single_flight.output.log import Frames, blocks
lazy from single_flight.output.binding import PathBinding

_ESCAPE = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
# Sequences that make a terminal answer, which would land in the input of the caller's shell.
_QUERY = (
    rb"\x1b(?:\[[?>=]?[\d;]*(?:[ncx]|\$[puw])|\[\?[\d;]*[umS]|\[>\d*q|\[(?:1[13-9]|2[01])[\d;]*t|Z"
    rb"|(?:\][^\x07\x1b]*;\?|P[$+]q[^\x07\x1b]*|_G[^\x07\x1b]*)(?:\x07|\x1b\\))"
)
_UNFINISHED = rb"\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*)\Z"
_IN_A_PATH = rb"[\w.]\Z"  # With a worktree at /app, `src/app` stays as it is.
_NO_PATH = rb"(?:\[[\d;]*[A-Za-z]|\x1b\(B|\\[nrt]|(?<!\w)-[A-Za-z])\Z"  # A colour, `\n` or `-I`.
_LONGEST_HELD = 1 << 16


class Playback:
    """`terminals` are the streams that were a terminal in the flight, which ran in `worktree`."""

    def __init__(
        self, console: Console, terminals: Sequence[int], worktree: str, here: str
    ) -> None:
        self._console = console
        self._there = os.fsencode(worktree) if worktree != here else b""
        self._here = os.fsencode(here)
        self._held = {STDOUT: b"", STDERR: b""}
        self._dropped = {
            stream: _QUERY if console.terminal(stream) is not None else _ESCAPE
            for stream in self._held
            if stream in terminals or console.terminal(stream) is not None
        }

    def write(self, stream: int, data: bytes) -> None:
        data = self._held[stream] + data
        cut = self._unfinished(stream, data)
        self._held[stream] = data[cut:]
        self._emit(stream, data[:cut])

    def flush(self) -> None:
        for stream, data in self._held.items():
            self._held[stream] = b""
            self._emit(stream, data)

    def _unfinished(self, stream: int, data: bytes) -> int:
        """Where something starts that the next piece may complete."""
        cut = len(data)
        if stream in self._dropped and b"\x1b" in data:
            match = re.compile(_UNFINISHED).search(data, max(0, cut - _LONGEST_HELD))
            cut = match.start() if match else cut
        for size in range(min(len(self._there), cut), 0, -1):
            if data.endswith(self._there[:size], 0, cut):
                return cut - size
        return cut

    def _emit(self, stream: int, data: bytes) -> None:
        if stream in self._dropped and b"\x1b" in data:
            data = re.sub(self._dropped[stream], b"", data)
        if self._there:
            data = move_paths(data, self._there, self._here)
        self._console.write(stream, data)


class LivePlayback(Playback):
    """Stops showing another worktree's flight where its paths can no longer be rewritten."""

    def __init__(
        self, console: Console, terminals: Sequence[int], worktree: str, here: str
    ) -> None:
        super().__init__(console, terminals, worktree, here)
        self._binding = PathBinding(worktree)
        self.muted = False

    def write(self, stream: int, data: bytes) -> None:
        if self._there:
            self._binding.feed(stream, data)
        if not self.muted and not self.stopped:
            super().write(stream, data)

    def flush(self) -> None:
        if not self.stopped:
            super().flush()

    @property
    def stopped(self) -> bool:
        return self._binding.bound


def replay_log(result: Result, body: BinaryIO, console: Console, here: str) -> None:
    playback, frames = Playback(console, result.terminals, result.worktree, here), Frames()
    for block in blocks(body, 0, result.log_size):
        for kind, payload in frames.feed(block):
            if kind in (STDOUT, STDERR):
                playback.write(kind, payload)
    playback.flush()


def move_paths(data: bytes, there: bytes, here: bytes) -> bytes:
    """Rewrite one worktree's path as another's, but not a longer path that holds the same."""
    if there not in data:
        return data

    def move(match: re.Match[bytes]) -> bytes:
        before = data[max(0, match.start() - 32) : match.start()]
        return there if re.search(_IN_A_PATH, re.sub(_NO_PATH, b" ", before)) else here

    return re.sub(re.escape(there) + rb"(?![\w-]|\.\w)", move, data)


def move_value(value: object, there: str, here: str) -> object:
    """The same for a value that JSON carries."""
    if there == here:
        return value
    paths = (json.dumps(path)[1:-1].encode() for path in (there, here))
    return json.loads(move_paths(json.dumps(value).encode(), *paths))
