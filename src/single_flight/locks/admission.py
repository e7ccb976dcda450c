"""Flights of different keys share the machine by the memory that they were seen to need.

Waiters for memory go in order of arrival, so small tasks cannot starve a large one. Waiters for a
slot hold up only their own task. The limits of the caller's cgroups count. Without a writable cache
folder, admission works per worktree.
"""

import time
from typing import NamedTuple

from single_flight.locks.queue import Obstacle, Queue
from single_flight.locks.tickets import ADMITTING, Ticket, tag
from single_flight.model.units import show_size
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.system.processes import available_memory

MEMORY = "memory"  # The line that all tasks share. For its slots, each has a line of its own.
UNMEASURED = 1 << 30
RETRY = "retry"  # Where a killed task waits for memory to be freed. Nobody queues behind it.
_RETRY_PATIENCE = 60.0
_EVERYTHING = 1 << 60  # What a retry of release 0.2 claims.
_REMEMBERED = 20  # Enough that a run of early failures does not hide what a whole flight needs.


class Usage(NamedTuple):
    """A task's latest flights, in any worktree of its repository."""

    peaks: list[int]
    durations: list[float]

    @property
    def claim(self) -> int:
        return max(self.peaks, default=UNMEASURED)

    @property
    def usual(self) -> float:
        return sorted(self.durations)[len(self.durations) // 2] if self.durations else 0


def _usage_files(workspace: Workspace, name: str) -> list[str]:
    return [
        f"{f}/repositories/{workspace.repository}/usage/{state.slug(name)}"
        for f in workspace.shared
    ]


def read_usage(workspace: Workspace, name: str) -> Usage:
    found = [Usage(**record) for record in map(state.load, _usage_files(workspace, name)) if record]
    return max(found, key=lambda usage: usage.claim, default=Usage([], []))


def record_usage(workspace: Workspace, name: str, peak: int, seconds: float | None) -> None:
    """Remember a flight. One that did not finish has no duration, and can only raise the peak."""
    peaks, durations = usage = read_usage(workspace, name)
    if seconds is not None:
        durations = [*durations, seconds]
    elif peak <= usage.claim:
        return
    record = Usage([*peaks, peak][-_REMEMBERED:], durations[-_REMEMBERED:])._asdict()
    any(state.save(path, record) for path in _usage_files(workspace, name))


def measured(workspace: Workspace, ticket: Ticket, name: str) -> Ticket:
    """The ticket with what history knows under that name."""
    usage = read_usage(workspace, name)
    return ticket._replace(usual=usage.usual, claim=usage.claim if ticket.family else 0)


def obstacle_to_retry(killed_at: float, queue: Queue, stuck: set[str]) -> Obstacle | None:
    """The flights that shared the memory with a task when it was killed, for a minute at most."""
    if time.time() > killed_at + _RETRY_PATIENCE:
        return None
    others = [t for t in queue.running() if t.family and t.since < killed_at and t.id not in stuck]
    return Obstacle("memory", others, 0, others, RETRY) if others else None


def obstacle(
    me: Ticket, queue: Queue, stuck: set[str], slots: int | None, budget: int | None
) -> Obstacle | None:
    """What keeps a flight whose locks are free from starting. The `stuck` wait for it."""
    running = [ticket for ticket in queue.running() if ticket.family and ticket.id not in stuck]

    def in_line(line: str, what: str, holders: list[Ticket], full: bool) -> Obstacle | None:
        ahead = sorted(id for id in queue.tagged(tag(ADMITTING, line)) - stuck if id < me.id)
        before = next(queue.awake(reversed(ahead)), None)
        if before or full:
            return Obstacle(what, holders, len(ahead) + 1, [before] if before else holders, line)
        return None

    family = [ticket for ticket in running if ticket.family == me.family]
    if slots:
        what = f"one of {slots} slots" if slots > 1 else "the only slot"
    else:
        what = "a slot" if me.usual else "the task's first flight to be measured"
    full = len(family) >= slots if slots else bool(family and not me.usual)
    need = show_size(me.claim)
    return in_line(me.family, what, family, full) or in_line(
        MEMORY, f"memory (it needs {need})", running, not _fits(me.claim, running, budget)
    )


def _fits(claim: int, running: list[Ticket], budget: int | None) -> bool:
    if not running:
        return True
    claims = [(t.memory if t.claim == _EVERYTHING else t.claim, t.memory) for t in running]
    if budget is not None and claim + sum(map(max, claims)) > budget:
        return False
    return claim + sum(max(0, peak - used) for peak, used in claims) <= available_memory()
