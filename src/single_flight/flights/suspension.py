"""A function stands still with its suspended leader, so its followers wait only for so long."""

import time

from single_flight.flights.flight import Flight
from single_flight.locks.tickets import look_up
from single_flight.model.errors import NoTurn
from single_flight.model.units import show_duration


class Suspension:
    def __init__(self, flight: Flight, wait: float) -> None:
        self._flight = flight
        self._wait = wait
        self._looked = self._awake = time.monotonic()

    def check(self) -> None:
        """Raise `NoTurn` if the leader has been suspended for longer than `wait`."""
        if (now := time.monotonic()) < self._looked + 0.5:
            return
        self._looked = now
        leader, _ = look_up(self._flight.workspace, self._flight.ticket)
        if not leader or not leader.suspended:
            self._awake = now
        elif now - self._awake > self._wait:
            raise NoTurn(
                f"no verdict after {show_duration(self._wait)}, as the leader of {leader.task} "
                f"(pid {leader.pid} in {leader.folder}) is suspended; resume it with `fg`, or "
                "stop it with `single-flight cancel`, and retry (exit 75)"
            )
