"""A task's current or last output, as text that cannot steer a terminal."""

import codecs
import contextlib
import os
import re
import time
from collections.abc import Callable

from single_flight.console import STDERR, STDOUT, Console
from single_flight.errors import printable
from single_flight.flights import log
from single_flight.flights.flight import LOG, Flight
from single_flight.flights.playback import Playback
from single_flight.model import LOST
from single_flight.results.last import Last
from single_flight.results.store import Result, open_log, open_newest, result_names
from single_flight.site import Site
from single_flight.system import files
lazy from single_flight.results.reuse import replay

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

    The reader takes no seat, so it does not keep a flight going that all callers have left.
    """
    try:
        fd = files.open_file(flight.file(LOG))
    except OSError:
        return None
    playback, frames = Playback(_Plain(show), _BOTH, "", ""), log.Frames()
    with open(fd, "rb", buffering=0) as file, contextlib.suppress(log.Damaged):
        while True:
            alive = flight.is_live()  # Asked first, so that we read all that it wrote.
            for block in log.blocks(fd, file.tell(), os.fstat(fd).st_size - file.tell()):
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


def open_last(site: Site, last: Last) -> Result | None:
    """The result that holds a last flight's log, if it is still kept. The caller closes `fd`."""
    stored = result_names(site, last.digest)
    result = open_newest(site, stored) if last.stored else open_log(site, last.task)
    if result and not ((last.stored or result.flight == last.flight) and result.log_is_whole()):
        os.close(result.fd)
        return None
    return result


def show_last(site: Site, last: Last, show: Callable[[str], object]) -> bool:
    if result := open_last(site, last):
        replay(result._replace(terminals=_BOTH), _Plain(show), site.root)
        os.close(result.fd)
    return bool(result)
