"""Flights share the machine by the memory and the cores that they were seen to need.

Waiters go in order of arrival, so small tasks cannot starve a large one. A call that is known to
be short takes the express lane past them, and so does one new call at a time, which may prove
short. The express lane's cores count against nobody else, so it starves nobody. Waiters for a slot
hold up only their own task. Without a writable cache folder, admission works per worktree.
"""

import time

from single_flight.locks.queue import Obstacle, Queue
from single_flight.locks.tickets import ADMITTING, Ticket, tag
from single_flight.locks.usage import Demand
from single_flight.model.units import show_size
from single_flight.system.cores import usable_cores
lazy from single_flight.system.processes import available_memory

# The lines that all tasks share. For its slots, each task has a line of its own.
MEMORY, CORES, EXPRESS = "memory", "cores", "express"
RETRY = "retry"  # Where a killed task waits for memory to be freed. Nobody queues behind it.
WANTED = {MEMORY: "memory", RETRY: "memory", CORES: "a free core", EXPRESS: "a free core"}
# Older releases read a ticket's fields, so a flight's variant, lane and cores are tags.
VARIANT, LANE, LOAD = "variant", "lane", "load"

_SHORT, _NEW = "short", "new"
_LARGE = 4 << 30  # What each copy of a call that was never measured may come to need.
_RETRY_PATIENCE = 60.0
_EVERYTHING = 1 << 60  # What a retry of release 0.2 claims.


def obstacle_to_retry(killed_at: float, queue: Queue, stuck: set[str]) -> Obstacle | None:
    """The flights that shared the memory with a task when it was killed, for a minute at most."""
    if time.time() > killed_at + _RETRY_PATIENCE:
        return None
    others = [t for t in queue.running() if t.family and t.since < killed_at and t.id not in stuck]
    return Obstacle("memory", others, 0, others, RETRY) if others else None


def load_detail(cores: float) -> str:
    return str(round(10 * min(cores, usable_cores())))


class Admission:
    """One look at what keeps a flight whose locks are free from starting."""

    def __init__(self, me: Ticket, demand: Demand, queue: Queue, stuck: set[str]) -> None:
        """The `stuck` wait for this flight."""
        self._me, self._demand, self._queue, self._stuck = me, demand, queue, stuck
        self._running = [each for each in queue.running() if each.family and each.id not in stuck]
        self._lanes, self._loads = queue.details(LANE), queue.details(LOAD)
        self.lane = _SHORT if demand.is_short else ""

    def obstacle(self, slots: int | None, budget: int | None, patient: bool) -> Obstacle | None:
        """Waiting for cores protects only speed, so a call that is not `patient` goes on."""
        return (
            self._slot(slots, budget)
            or self._memory(budget)
            or (self._cores() if patient else None)
        )

    def _slot(self, slots: int | None, budget: int | None) -> Obstacle | None:
        me, demand = self._me, self._demand
        family = [ticket for ticket in self._running if ticket.family == me.family]
        if slots:
            what = f"one of {slots} slots" if slots > 1 else "the only slot"
            return self._in_line(me.family, what, family, len(family) >= slots)
        variants = self._queue.details(VARIANT)
        equal = [each for each in family if variants.get(each.id, demand.variant) == demand.variant]
        unsure = bool(equal) and not demand.task_is_measured
        full = unsure and (len(equal) + 1) * _LARGE > min(available_memory(), budget or _EVERYTHING)
        what = "a slot" if demand.task_is_measured else "the task's first flight to be measured"
        return self._in_line(me.family + demand.variant, what, equal, full)

    def _memory(self, budget: int | None) -> Obstacle | None:
        claim, running = self._demand.memory, self._running
        full = not _fits(claim, running, budget)
        found = self._in_line(MEMORY, f"memory (it needs {show_size(claim)})", running, full)
        if found and not full and self._demand.is_short:
            # It may pass a waiter whom the long flights hold up anyway.
            first = next(self._queue.awake(self._ahead(MEMORY)), None)
            if not first or not _fits(first.claim, self._in_lane(""), budget):
                return None
        return found

    def _cores(self) -> Obstacle | None:
        busy = [ticket for ticket in self._in_lane(self.lane) if self._load(ticket)]
        full = sum(map(self._load, busy)) > usable_cores() - 0.5
        found = self._in_line(EXPRESS if self.lane else CORES, "a free core", busy, full)
        if found and not self._demand.usual and not any(map(self._load, self._in_lane(_NEW))):
            self.lane = _NEW
            return None
        return found

    def _in_lane(self, lane: str) -> list[Ticket]:
        return [ticket for ticket in self._running if self._lanes.get(ticket.id, "") == lane]

    def _load(self, ticket: Ticket) -> float:
        return int(self._loads.get(ticket.id, 0)) / 10

    def _ahead(self, line: str) -> list[str]:
        waiters = self._queue.tagged(tag(ADMITTING, line)) - self._stuck
        return sorted(id for id in waiters if id < self._me.id)

    def _in_line(self, line: str, what: str, holders: list[Ticket], full: bool) -> Obstacle | None:
        ahead = self._ahead(line)
        before = next(self._queue.awake(reversed(ahead)), None)
        if before or full:
            return Obstacle(what, holders, len(ahead) + 1, [before] if before else holders, line)
        return None


def _fits(claim: int, running: list[Ticket], budget: int | None) -> bool:
    if not running:
        return True
    claims = [(t.memory if t.claim == _EVERYTHING else t.claim, t.memory) for t in running]
    if budget is not None and claim + sum(map(max, claims)) > budget:
        return False
    return claim + sum(max(0, peak - used) for peak, used in claims) <= available_memory()
