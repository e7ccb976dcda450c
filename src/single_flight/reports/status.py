"""What is running and waiting now, in every worktree that shares the cache folder."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from single_flight.engine.context import open_workspace
from single_flight.flights.flight import CANCEL, LEADER, PRESENCE
from single_flight.history.last import read_outlines
from single_flight.locks import admission, order
from single_flight.locks.queue import Queue
from single_flight.locks.tickets import ADMITTING, HOLDING, Ticket, read_queue
from single_flight.model.errors import SingleFlightError
from single_flight.model.options import parse_options
from single_flight.reports.tasks import live_flight
from single_flight.workspace.folders import Workspace

_PATIENCE = 5.0  # For the servers of team locks.


class Flying(NamedTuple):
    task: str
    state: str  # running, suspended or stopping
    worktree: str
    folder: str
    pid: int
    followers: int
    age: float
    memory: int
    left: float | None  # Below zero once it has taken longer than usual.
    port: int | None


class Queued(NamedTuple):
    task: str
    worktree: str
    folder: str
    pid: int
    age: float
    waits_for: str
    place: int


class Holder(NamedTuple):
    task: str
    folder: str
    pid: int
    age: float
    shared: bool


class Lock(NamedTuple):
    name: str
    holders: list[Holder]
    waiting: int
    remote: str = ""  # The holder of a team lock, in its provider's words.
    error: str = ""  # Why that is not known.


class Status(NamedTuple):
    flights: list[Flying]
    queue: list[Queued]
    locks: list[Lock]


class QueueAtRest(Queue):
    """The queue as a caller would see it, except that no dead ticket is buried."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, set())
        self.tickets = read_queue(workspace)[0]
        self._by_id = {ticket.id: ticket for ticket in self.tickets}

    def live(self, ids: Iterable[str]) -> Iterator[Ticket]:
        return filter(None, map(self._by_id.get, ids))


def read_status(workspace: Workspace) -> Status:
    look = QueueAtRest(workspace)
    now, tickets = time.time(), look.tickets
    flights = (_flying(workspace, ticket, now) for ticket in tickets if ticket.state == HOLDING)
    queue = [_queued(ticket, look, now) for ticket in tickets if ticket.state != HOLDING]
    return Status(list(filter(None, flights)), queue, _locks(workspace, tickets, now))


def _flying(workspace: Workspace, ticket: Ticket, now: float) -> Flying | None:
    """A ticket with no flight is a restore or a `lock()` block."""
    config = workspace.config._replace(locks=ticket.locks)
    try:
        there = open_workspace(ticket.worktree, config=config, create=False)
        flight = live_flight(there, ticket.task)
    except OSError, SingleFlightError:  # Its worktree has been deleted, or we lack its provider.
        return None
    if not flight or not flight.id.endswith(ticket.id):
        return None
    presences = flight.presences()
    presences.pop(flight.file(f"{LEADER}.{PRESENCE}"), None)
    age = now - ticket.since
    return Flying(
        task=ticket.task,
        state="stopping" if flight.has(CANCEL) else "suspended" if ticket.suspended else "running",
        worktree=ticket.worktree,
        folder=ticket.folder,
        pid=ticket.pid,
        followers=sum(presences.values()),
        age=age,
        memory=ticket.memory,
        left=ticket.usual - age if ticket.usual else None,
        port=ticket.port,
    )


def _queued(me: Ticket, queue: QueueAtRest, now: float) -> Queued:
    if me.state == ADMITTING:
        what = admission.WANTED.get(me.line, "a slot")
        place = sum(ticket.stage == me.stage and ticket.id <= me.id for ticket in queue.tickets)
    elif obstacle := order.obstacle(me, queue, set()):
        what, place = obstacle.what, obstacle.place
    else:  # Its holder has no ticket here, or has just left.
        team = [request.label for request in me.requests if request.label.startswith("lock team:")]
        what, place = ", ".join(team) or "its turn", 1
    return Queued(me.task, me.worktree, me.folder, me.pid, now - me.since, what, place)


def _locks(workspace: Workspace, tickets: list[Ticket], now: float) -> list[Lock]:
    locks: dict[str, Lock] = {}
    for ticket in tickets:
        for request in ticket.requests:
            kind, _, name = request.label.partition(" ")
            if kind == "lock":
                lock = locks.setdefault(request.base, Lock(name, [], 0))
                if ticket.state == HOLDING:
                    age = now - ticket.since
                    lock.holders.append(
                        Holder(ticket.task, ticket.folder, ticket.pid, age, request.shared)
                    )
                else:
                    locks[request.base] = lock._replace(waiting=lock.waiting + 1)
    found = list(locks.values())
    idle = _declared_team_locks(workspace) - {lock.name for lock in found}
    found += [Lock(name, [], 0) for name in idle]
    return sorted(_with_remote_holders(workspace, found), key=lambda lock: lock.name)


def _declared_team_locks(workspace: Workspace) -> set[str]:
    lists = [parse_options(task.values, task.file).lock for task in workspace.config.tasks.values()]
    lists += [outline.options["lock"] for outline in read_outlines(workspace).values()]
    names = {name.removesuffix(":shared") for names in lists for name in names}
    return {name for name in names if name.startswith("team:")}


def _with_remote_holders(workspace: Workspace, locks: list[Lock]) -> list[Lock]:
    """Ask about all team locks at once, so that a silent server costs one short wait."""
    answers = list(locks)

    def ask(at: int, lock: Lock) -> None:
        try:
            with contextlib.closing(workspace.latch(lock.name)) as latch:
                answers[at] = lock._replace(remote=latch.holder())
        except (SingleFlightError, OSError) as error:
            cause = str(error).replace(", so nothing ran", "").removesuffix(" (exit 75)")
            answers[at] = lock._replace(error=cause)

    threads = []
    for at, lock in enumerate(locks):
        if lock.name.startswith("team:"):
            answers[at] = lock._replace(error="its server does not answer")
            threads.append(threading.Thread(target=ask, args=(at, lock), daemon=True))
            threads[-1].start()
    deadline = time.monotonic() + _PATIENCE
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(answers)
