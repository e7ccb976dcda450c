"""What a waiter says, and when it gives up."""

import time

from single_flight.locks.queue import Obstacle
from single_flight.locks.tickets import ADMITTING, Ticket
from single_flight.model.errors import NoTurn
from single_flight.model.units import show_duration
from single_flight.output.console import REPEAT, Console


class Waiting:
    def __init__(self, console: Console, limit: float) -> None:
        self._console = console
        self._limit = limit
        self._front: set[str] = set()
        self._moved = time.monotonic()
        self._said = self._moved - REPEAT
        self._named = self._suspended = False

    @property
    def deadline(self) -> float:
        return self._moved + self._limit

    def report(self, obstacle: Obstacle) -> None:
        """Say what we wait for, if it is time to. Raises `NoTurn` if the queue has stood still."""
        now = time.monotonic()
        self._note_movement(obstacle, now)
        if now >= self.deadline:
            raise NoTurn(
                f"no turn after {show_duration(self._limit)} waiting for {cause(obstacle)}; "
                "nothing ran, and it is safe to retry (exit 75)"
            )
        named = self._named or bool(obstacle.holders or obstacle.elsewhere)
        suspended = any(holder.suspended for holder in obstacle.holders)
        if now - self._said >= REPEAT or (named, suspended) != (self._named, self._suspended):
            self._said, self._named, self._suspended = now, named, suspended
            place = f"; place {obstacle.place} in the queue" if obstacle.place else ""
            self._console.say(f"waiting for {cause(obstacle)}{place}")
        else:
            self._console.show(_in_brief(obstacle))

    def _note_movement(self, obstacle: Obstacle, now: float) -> None:
        """Only the front counts: a waiter that gives up brings the others no nearer a turn."""
        tickets = obstacle.holders or ([obstacle.first] if obstacle.first else [])
        front = {ticket.id for ticket in tickets} | ({obstacle.elsewhere} - {""})
        if self._front - front:
            self._moved = now
        self._front = front


def cause(obstacle: Obstacle) -> str:
    text, first = obstacle.what, obstacle.first
    # What runs inside a holder is part of it.
    ids = {holder.id for holder in obstacle.holders}
    holders = [holder for holder in obstacle.holders if ids.isdisjoint(holder.inside)]
    if first:
        text += f", behind {_who(first)}"
        request = first.conflict(holders[0]) if holders else None
        if request or first.state == ADMITTING:
            text += f", which waits for {request.label if request else 'its share of the machine'}"
    if holders:
        text += f", held by {_who(holders[0])} {_how_long(holders[0])}"
        text += ", its leader is suspended" if holders[0].suspended else ""
        text += f", and by {len(holders) - 1} more" if holders[1:] else ""
    elif obstacle.elsewhere:
        text += f", held by {obstacle.elsewhere}"
    return text


def _in_brief(obstacle: Obstacle) -> str:
    """The live line is cut at the terminal's edge, so it has only what changes."""
    parts = [f"waiting for {obstacle.what}"]
    parts += [f"place {obstacle.place}"] if obstacle.place else []
    parts += [f"held {_how_long(holder)}" for holder in obstacle.holders[:1]]
    return "; ".join(parts)


def _who(ticket: Ticket) -> str:
    return f"{ticket.task} (pid {ticket.pid} in {ticket.folder})"


def _how_long(holder: Ticket) -> str:
    usual = f", usually {show_duration(holder.usual)}" if holder.usual else ""
    return f"for {show_duration(time.time() - holder.since)}{usual}"
