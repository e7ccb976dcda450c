"""Puts a call, or a block of code, in the queue for its locks."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from single_flight.locks import lineage
from single_flight.locks.requests import LockRequest, named_locks, sibling_locks, task_lock
from single_flight.locks.tickets import FOLLOWING, HOLDING, PostedTicket, Ticket
from single_flight.locks.turn import Turn
from single_flight.locks.usage import Used, demand_of, record_usage
from single_flight.model.call import Call
from single_flight.model.options import Options
from single_flight.output.console import Console
from single_flight.system.files import HOST
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace


class Request(NamedTuple):
    """A call that wants to run."""

    call: Call
    variant: str
    parts: list[str] | None = None  # What it keeps from its siblings. None is the whole task.


def queue_to_run(request: Request, workspace: Workspace, console: Console) -> Turn:
    """Queue for the task's locks, its named locks, and its share of the machine."""
    call, ticket = request.call, ticket_to_run(request, workspace)
    demand = functools.partial(demand_of, workspace, call.task.name, request.variant)
    return Turn(workspace, console, ticket, call.options.wait, demand, call.options.slots)


def ticket_to_run(request: Request, workspace: Workspace) -> Ticket:
    name, port = request.call.task.name, request.call.options.port
    family = "" if port else state.digest([workspace.repository, name])
    return _ticket_of(request, workspace)._replace(family=family, port=port)


def queue_to_restore(call: Call, workspace: Workspace, console: Console) -> Turn:
    """Queue for the same locks, and for no share of the machine."""
    demand = functools.partial(demand_of, workspace, "", "")
    ticket = _ticket_of(Request(call, ""), workspace)
    return Turn(workspace, console, ticket, call.options.wait, demand)


@contextlib.contextmanager
def holding(
    workspace: Workspace, console: Console, holder: str, options: Options
) -> Iterator[Turn]:
    """Hold named locks for a block, and remember how long it took."""
    ticket = _ticket(
        workspace, holder, os.getcwd(), named_locks(workspace, options.lock), time.time()
    )
    usage = "\0".join([holder, *options.lock])  # No task can have this name.
    turn = Turn(workspace, console, ticket, options.wait, lambda: demand_of(workspace, usage, ""))
    try:
        while not turn.take():
            pass
        console.erase()
        yield turn
    finally:
        turn.release()
        if turn.ticket.state == HOLDING:
            record_usage(workspace, usage, "", Used(0, time.time() - turn.ticket.since))


@contextlib.contextmanager
def following(call: Call, workspace: Workspace, leader: str) -> Iterator[None]:
    """Let the flight with that ticket see that whatever runs around this call waits for it."""
    ticket = _ticket(workspace, call.task.name, call.folder, [], call.arrived)
    ticket = ticket._replace(inside=list(lineage.inside()), state=FOLLOWING, line=leader)
    posting = PostedTicket(workspace, ticket)
    try:
        yield
    finally:
        posting.withdraw()


def _ticket_of(request: Request, workspace: Workspace) -> Ticket:
    call, variant, parts = request
    name = call.task.name
    if parts is None:
        requests = [task_lock(workspace, name)]
    else:
        requests = sibling_locks(workspace, name, variant, parts)
    requests += named_locks(workspace, call.options.lock)
    return _ticket(workspace, name, call.folder, requests, call.arrived)


def _ticket(
    workspace: Workspace, name: str, folder: str, requests: list[LockRequest], arrived: float
) -> Ticket:
    id = f"{int(arrived * 1e6):014x}{os.urandom(4).hex()}"
    ticket = Ticket(
        id, name, workspace.root, folder, os.getpid(), HOST, requests, [], since=arrived
    )
    return ticket._replace(locks=workspace.config.locks)
