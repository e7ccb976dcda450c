"""The second question: is exactly this call running now?"""

import contextlib
import os
import time

from single_flight import state
from single_flight.flights.covering import why_not_covered, why_not_join
from single_flight.flights.fit import is_merged, why_input_differs, why_output_differs
from single_flight.flights.flight import (
    CANCEL,
    HEADER,
    Flight,
    Header,
    Seat,
    flights_of,
)
from single_flight.keys.key import Key
from single_flight.locks import lineage
from single_flight.model import CANCELLED, FINISHED, LOST, MERGED, Answer, Call, Command, Outcome
from single_flight.units import show_duration
lazy from single_flight.flights.follow import KEEPER_DIED, Follower
lazy from single_flight.flights.leaving import leaving_properly
lazy from single_flight.flights.playback import LivePlayback, move_value
lazy from single_flight.locks.queueing import following
lazy from single_flight.system.spawn import KEEPER_IS_A_PROCESS


def join(call: Call, key: Key) -> Answer | None:
    progress = call.progress
    for flight, suffixes in flights_of(call.site, call.task.name):
        if flight.id in progress.passed_over or HEADER not in suffixes:
            continue
        header = flight.header()
        progress.passed_over.add(flight.id)
        if not header or CANCEL in suffixes or any(map(flight.id.endswith, lineage.inside())):
            continue
        if why := why_streams_differ(call, header) or why_not_join(call, key, flight, header):
            if (
                flight.id in progress.earlier and flight.is_live()
            ):  # Later ones are the queue moving.
                call.say(f"cannot join the running {call.task.name}: {why}")
        elif answer := _follow(call, key, flight, header):
            return answer
    if elsewhere := flying_elsewhere(call, key):
        progress.passed_over.add(elsewhere[0].id)
        if not why_streams_differ(call, elsewhere[1]):
            return _follow(call, key, *elsewhere)
    return None


def why_streams_differ(call: Call, header: Header) -> str:
    return (
        header.private
        or why_input_differs(header.input)
        or why_output_differs(header.layout, call.console.files())
    )


def pointer(call: Call, key: Key) -> str | None:
    """The file that names the flight of a key, for equal worktrees to find."""
    return f"{call.site.cache}/flying/{key.digest}" if key.digest and call.site.cache else None


def flying_elsewhere(call: Call, key: Key) -> tuple[Flight, Header] | None:
    path = pointer(call, key)
    if not path or not (record := state.load(path)):
        return None
    flight = Flight(call.site, record["flight"])
    header = flight.header()
    if not header or header.worktree == call.site.root or flight.id in call.progress.passed_over:
        return None
    if not flight.is_live() or any(map(flight.id.endswith, lineage.inside())):
        return None
    return flight, header


def _follow(call: Call, key: Key, flight: Flight, header: Header) -> Answer | None:
    seat = Seat(flight)
    if not seat.take():
        seat.close()
        return None

    def answer() -> Outcome | None:
        here = call.site.root
        where = "" if header.worktree == here else f" in {header.worktree}"
        age = show_duration(time.time() - header.started)
        call.progress.how, call.progress.flight = "joined", flight.id
        playback = LivePlayback(call.console, header.terminals, header.worktree, here)
        # Only the flight's end shows whether the order between its two streams is known.
        playback.muted = header.layout != MERGED and is_merged(call.console.files())
        follow = Follower(call, seat, playback).follow
        with (
            contextlib.closing(seat),
            _visibly_if_nested(call, flight),
            leaving_properly(seat, follow),
        ):
            call.say(f"joined {call.task.name}, started {age} ago by pid {header.pid}{where}")
            if playback.muted:
                call.say("its output comes when it ends, as its leader's streams are apart")
            outcome = follow()
            why = _not_ours(call, key, header, outcome)
            if not why and where and (outcome.bound or playback.stopped):
                why = "its output holds another worktree's path, which cannot be rewritten"
            if not why and playback.muted and seat.log >= 0:
                playback = LivePlayback(call.console, header.terminals, header.worktree, here)
                os.lseek(seat.log, 0, os.SEEK_SET)
                Follower(call, seat, playback).follow()
        if outcome.ending == LOST and _must_not_be_repeated(call, flight, outcome):
            return outcome
        if why:
            call.say(f"{why}; running {call.task.name} again, so its output starts over")
            return None
        if where and outcome.passed and call.options.outputs:
            call.progress.wants_outputs = True
            return None
        return outcome._replace(value=move_value(outcome.value, header.worktree, here))

    return answer


def _must_not_be_repeated(call: Call, flight: Flight, lost: Outcome) -> bool:
    """A half-done command is taken over only if it died with its leader, or has `reuse`."""
    if call.options.reuse or not isinstance(call.work, Command) or not KEEPER_IS_A_PROCESS:
        return False
    return lost.why == KEEPER_DIED.why and not flight.leader_was_killed()


def _visibly_if_nested(call: Call, flight: Flight) -> contextlib.AbstractContextManager[None]:
    if not lineage.inside():
        return contextlib.nullcontext()
    return following(call, flight.ticket)


def _not_ours(call: Call, key: Key, header: Header, outcome: Outcome) -> str:
    """Why the outcome of a flight that we followed is not our verdict."""
    if outcome.ending == LOST:
        return f"the flight was {outcome.why}"
    if outcome.private:
        return f"the leader's result is its own, as {outcome.private}"
    if outcome.ending == FINISHED and (
        why := why_input_differs(outcome.ignored_input)
        or why_output_differs(outcome.layout, call.console.files())
    ):
        return why
    if outcome.ending == FINISHED and outcome.status and header.sandbox != key.sandbox:
        return "it failed in another sandbox"
    if header.worktree != call.site.root and outcome.ending == CANCELLED:
        return "in the other worktree, it was cancelled"
    return why_not_covered(call, header, outcome)
