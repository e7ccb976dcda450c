"""Shows a flight's output to a caller who may have another terminal, or another worktree.

Followers and replays never get a terminal query, whose answer would land in their shell.
"""

import os
import re
from collections.abc import Mapping, Sequence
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
    """`terminals` are the streams that were a terminal, and `moves` gives its paths' new places."""

    def __init__(
        self, console: Console, terminals: Sequence[int], moves: Mapping[str, str]
    ) -> None:
        self._console = console
        self._moves = {os.fsencode(there): os.fsencode(here) for there, here in moves.items()}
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
        for size in range(min(max(map(len, self._moves), default=0), cut), 0, -1):
            if any(there.startswith(data[cut - size : cut]) for there in self._moves):
                return cut - size
        return cut

    def _emit(self, stream: int, data: bytes) -> None:
        if stream in self._dropped and b"\x1b" in data:
            data = re.sub(self._dropped[stream], b"", data)
        self._console.write(stream, move_paths(data, self._moves))


class LivePlayback(Playback):
    """Stops showing another worktree's flight where its paths can no longer be rewritten."""

    def __init__(
        self, console: Console, terminals: Sequence[int], moves: Mapping[str, str]
    ) -> None:
        super().__init__(console, terminals, moves)
        self._binding = PathBinding(*moves)
        self.muted = False

    def write(self, stream: int, data: bytes) -> None:
        if self._moves:
            self._binding.feed(stream, data)
        if not self.muted and not self.stopped:
            super().write(stream, data)

    def flush(self) -> None:
        if not self.stopped:
            super().flush()

    @property
    def stopped(self) -> bool:
        return self._binding.bound


def replay_log(result: Result, body: BinaryIO, console: Console, moves: Mapping[str, str]) -> None:
    playback, frames = Playback(console, result.terminals, moves), Frames()
    for block in blocks(body, 0, result.log_size):
        for kind, payload in frames.feed(block):
            if kind in (STDOUT, STDERR):
                playback.write(kind, payload)
    playback.flush()


def move_paths(data: bytes, moves: Mapping[bytes, bytes]) -> bytes:
    """Rewrite each folder's path as another's, but not a longer path that holds the same."""
    if not (found := [there for there in moves if there in data]):
        return data

    def move(match: re.Match[bytes]) -> bytes:
        before = data[max(0, match.start() - 32) : match.start()]
        is_inside = re.search(_IN_A_PATH, re.sub(_NO_PATH, b" ", before))
        return match[0] if is_inside else moves[match[0]]

    paths = b"|".join(map(re.escape, sorted(found, key=len, reverse=True)))
    return re.sub(rb"(?:%s)(?![\w-]|\.\w)" % paths, move, data)


def move_value(value: object, moves: Mapping[str, str]) -> object:
    """The same for a value that JSON carries."""
    if not moves:
        return value
    quoted = {json.dumps(a)[1:-1].encode(): json.dumps(b)[1:-1].encode() for a, b in moves.items()}
    return json.loads(move_paths(json.dumps(value).encode(), quoted))
