"""A task's current or last output, as text that cannot steer a terminal."""

import codecs
import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

from single_flight.flights.flight import LOG, Flight
from single_flight.history.last import Last
from single_flight.model.errors import printable
from single_flight.model.outcome import LOST
from single_flight.model.result import Result
from single_flight.output import log
from single_flight.output.console import STDERR, STDOUT, Console
from single_flight.output.playback import Playback, replay_log
from single_flight.results.file import read_result
from single_flight.results.local import LocalStore
from single_flight.results.logs import expire_logs, log_path
from single_flight.system import files
from single_flight.workspace.folders import Workspace

RUNNING = "running"

_BOTH = [STDOUT, STDERR]


class _Plain(Console):
    """A console that is no terminal, so playback drops escape codes. It spells out the rest."""

    def __init__(self, show: Callable[[str], object]) -> None:
        self._show = show
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {stream: decoder("backslashreplace") for stream in _BOTH}
        self._returned = False

    def terminal(self, stream: int) -> None:
        return None

    def write(self, stream: int, data: bytes) -> None:
        if text := self._decoders[stream].decode(data):
            rest = text.removeprefix("\n") if self._returned else text
            self._returned = text.endswith("\r")
            rest = re.sub(r"\r+\n?", "\n", rest)
            self._show(re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda c: printable(c[0]), rest))


def show_flight(flight: Flight, show: Callable[[str], object], follow: bool) -> str | None:
    """Returns the verdict or `RUNNING`, or None if the flight is gone.

    The reader is no caller, so it does not keep a flight going that all callers have left.
    """
    try:
        fd = files.open_file(flight.file(LOG))
    except OSError:
        return None
    playback, frames = Playback(_Plain(show), _BOTH, {}), log.Frames()
    with open(fd, "rb", buffering=0) as file, contextlib.suppress(log.Damaged):
        while True:
            alive = flight.is_live()  # Asked first, so that we read all that it wrote.
            for block in log.blocks(file, file.tell(), os.fstat(fd).st_size - file.tell()):
                for kind, payload in frames.feed(block):
                    if kind in _BOTH:
                        playback.write(kind, payload)
                    elif kind == log.END:
                        return frames.outcome(payload).verdict
            if not alive:
                break
            if not follow:
                return RUNNING
            time.sleep(0.05)
    return LOST


@contextlib.contextmanager
def open_last(workspace: Workspace, last: Last) -> Iterator[tuple[Result, BinaryIO] | None]:
    """A last flight's result and its body, if they are still kept."""
    found: tuple[Result, BinaryIO] | None = None
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError):
            store = LocalStore(workspace)
            if (
                result := next(
                    (r for r in store.results(last.identity) if r.flight == last.flight), None
                )
                if last.stored
                else None
            ):
                found = result, undo.enter_context(store.open(result))
            elif workspace.cache:
                expire_logs(workspace.cache)
                result = read_result(path := log_path(workspace.cache, workspace.root, last.task))
                if result and result.flight == last.flight:
                    found = result, undo.enter_context(open(path, "rb"))
        yield (
            found
            if found and log.is_whole(found[1], found[0].log_size, found[0].checksum)
            else None
        )


def show_last(workspace: Workspace, last: Last, show: Callable[[str], object]) -> bool:
    with open_last(workspace, last) as found:
        if found:
            moves = workspace.moves_from(found[0].worktree, {})
            replay_log(found[0]._replace(terminals=_BOTH), found[1], _Plain(show), moves)
        return bool(found)
