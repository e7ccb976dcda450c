"""The three questions that every call asks, in order: reuse, join, run alone.

Hooks offer results and flights, the judge says which of them covers the call, and the steps act.
"""

from contextlib import AbstractContextManager
from typing import Protocol

from single_flight.model.call import Call
from single_flight.model.miss import Miss
from single_flight.model.outcome import Outcome
from single_flight.model.result import Running, Stored


class Judge(Protocol):
    def fresh_result(self) -> Stored | Miss: ...  # Asks `single_flight_reuse`.
    def covering_flight(self) -> Running | None: ...  # Asks `single_flight_join`.


class Steps(Protocol):
    """The last three give no outcome if the call must ask again, as when its flight was lost."""

    def queue(self) -> AbstractContextManager[None]: ...
    def take_turn(self) -> bool: ...  # Otherwise it waits for a moment.
    def replay(self, stored: Stored) -> Outcome | None: ...
    def follow(self, flight: Running) -> Outcome | None: ...
    def run(self, why: Miss) -> Outcome | None: ...  # Asks `single_flight_run`.


def ask(call: Call, judge: Judge) -> Stored | Running | Miss:
    """Reuse? Join? Nothing is acted on, so `explain` asks this too."""
    if call.unshared:
        return Miss("unshared", [call.unshared])
    if not call.options.reuse:
        return judge.covering_flight() or Miss("no reuse")
    found = Miss("fresh") if call.fresh else judge.fresh_result()
    return found if isinstance(found, Stored) else judge.covering_flight() or found


def answer(call: Call, judge: Judge, steps: Steps) -> Outcome | None:
    found = ask(call, judge)
    if isinstance(found, Miss):
        with steps.queue():
            while not steps.take_turn():
                # The next flight of this call serves all who wait for it, whatever each has edited.
                if not call.unshared and (flight := judge.covering_flight()):
                    found = flight
                    break
            else:
                found = ask(call, judge)
            if isinstance(found, Miss):
                return steps.run(found)
    return steps.replay(found) if isinstance(found, Stored) else steps.follow(found)
