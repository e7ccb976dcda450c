"""Puts a call, or a block of code, in the queue for its locks."""

import contextlib
import os
import time
from collections.abc import Iterator

from single_flight.locks import admission, lineage
from single_flight.locks.requests import LockRequest, named_locks, task_lock
from single_flight.locks.tickets import FOLLOWING, HOLDING, PostedTicket, Ticket
from single_flight.locks.turn import Turn
from single_flight.model.call import Call
from single_flight.model.options import Options
from single_flight.output.console import Console
from single_flight.system.files import HOST
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace


def queue_to_run(call: Call, workspace: Workspace, console: Console) -> Turn:
    """Queue for the task's lock, its named locks, and its memory."""
    ticket, options = ticket_to_run(call, workspace), call.options
    return Turn(workspace, console, ticket, options.wait, call.task.name, options.slots)


def ticket_to_run(call: Call, workspace: Workspace) -> Ticket:
    options = call.options
    return _ticket_of(call, workspace)._replace(
        family="" if options.port else state.digest([workspace.repository, call.task.name]),
        port=options.port,
    )


def queue_to_restore(call: Call, workspace: Workspace, console: Console) -> Turn:
    """Queue for the same locks, and for no memory."""
    return Turn(workspace, console, _ticket_of(call, workspace), call.options.wait)


@contextlib.contextmanager
def holding(
    workspace: Workspace, console: Console, holder: str, options: Options
) -> Iterator[Turn]:
    """Hold named locks for a block, and remember how long it took."""
    ticket = _ticket(
        workspace, holder, os.getcwd(), named_locks(workspace, options.lock), time.time()
    )
    usage = "\0".join([holder, *options.lock])  # No task can have this name.
    turn = Turn(workspace, console, ticket, options.wait, usage)
    try:
        while not turn.take():
            pass
        console.erase()
        yield turn
    finally:
        turn.release()
        if turn.ticket.state == HOLDING:
            admission.record_usage(workspace, usage, 0, time.time() - turn.ticket.since)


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


def _ticket_of(call: Call, workspace: Workspace) -> Ticket:
    name = call.task.name
    requests = [task_lock(workspace, name), *named_locks(workspace, call.options.lock)]
    return _ticket(workspace, name, call.folder, requests, call.arrived)


def _ticket(
    workspace: Workspace, name: str, folder: str, requests: list[LockRequest], arrived: float
) -> Ticket:
    id = f"{int(arrived * 1e6):014x}{os.urandom(4).hex()}"
    ticket = Ticket(
        id, name, workspace.root, folder, os.getpid(), HOST, requests, [], since=arrived
    )
    return ticket._replace(locks=workspace.config.locks)
