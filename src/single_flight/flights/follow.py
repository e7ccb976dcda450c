"""Reading a flight's log as it grows. The leader does that too."""

import os
import time

from single_flight.flights.flight import ENDED, Presence
from single_flight.flights.suspension import Suspension
from single_flight.model.call import Call, Function
from single_flight.model.outcome import LOST, Outcome
from single_flight.model.units import show_duration
from single_flight.output import log
from single_flight.output.console import REPEAT, STDERR, STDOUT, Console
from single_flight.output.playback import Playback

KEEPER_DIED = Outcome(137, LOST, "lost with its keeper")
DAMAGED = Outcome(74, LOST, "lost to a damaged log or a full disk")

_BRIEF = 0.04


class Follower:
    def __init__(
        self, call: Call, console: Console, presence: Presence, playback: Playback | None
    ) -> None:
        """With no `playback`, the output is shown exactly as it is."""
        self._call = call
        self._console = console
        self._presence = presence
        self._playback = playback
        self._frames = log.Frames()
        self._end: bytes | None = None
        self._began = self._heard = self._kept = time.monotonic()

    def follow(self) -> Outcome:
        """Deliver the output until the flight ends."""
        suspension = Suspension(self._presence.flight, self._call.options.wait)
        try:
            while True:
                alive = (
                    self._presence.live.held()
                )  # Asked first, so that we read all that it wrote.
                self.catch_up()
                if self._end is not None:
                    return self.outcome(self._end)
                if not alive:  # A keeper that marked the end lived, but could not write it.
                    return DAMAGED if self._presence.flight.has(ENDED) else KEEPER_DIED
                if isinstance(self._call.work, Function):
                    suspension.check()
                self._presence.live.wait(self.nap())
        except log.Damaged:
            return DAMAGED
        finally:
            if self._playback:
                self._playback.flush()

    def catch_up(self) -> None:
        while self._presence.log >= 0 and (
            data := os.read(self._presence.log, self._frames.wanted())
        ):
            for kind, payload in self._frames.feed(data):
                self.deliver(kind, payload)
            if self._heard > self._kept + _BRIEF:  # A flood leaves no time for a nap.
                self._keep()

    def deliver(self, kind: int, payload: bytes) -> None:
        self._heard = time.monotonic()
        if kind in (STDOUT, STDERR):
            (self._playback or self._console).write(kind, payload)
        elif kind == log.NOTE and self._playback:
            self._console.say(payload.decode(errors="replace"))
        elif kind == log.END:
            self._end = payload

    def outcome(self, end: bytes) -> Outcome:
        return self._frames.outcome(end)

    def nap(self) -> float:
        """How long to sleep: briefly while output flows, and longer once it has paused."""
        self._keep()
        quiet = time.monotonic() - self._heard
        if quiet > REPEAT and self._playback:
            self._reassure()
        # The end wakes a follower at once. A leader may be waiting for the echo of a key.
        return min(0.01 + quiet / 8, 0.2 if self._playback else _BRIEF)

    def _keep(self) -> None:
        self._kept = time.monotonic()
        self._presence.keep()

    def _reassure(self) -> None:
        self._heard = time.monotonic()
        elapsed = show_duration(self._heard - self._began)
        self._console.say(f"still following {self._call.task.name}, for {elapsed} now")
