"""Puts a call, or a block of code, in the queue for its locks."""

import contextlib
import os
import time
from collections.abc import Iterator

from single_flight import state
from single_flight.console import Console
from single_flight.locks import admission, lineage
from single_flight.locks.tickets import FOLLOWING, HOLDING, Posting, Ticket
from single_flight.locks.turn import Turn
from single_flight.locks.wants import Want, named_wants, task_want
from single_flight.model import Call
from single_flight.options import Options
from single_flight.site import Site
from single_flight.system.files import HOST


def queue_to_run(call: Call) -> Turn:
    """Queue for the task's lock, its named locks, and its memory."""
    options = call.options
    ticket = ticket_to_run(call)
    turn = Turn(call.site, call.console, ticket, options.wait, call.task.name, options.slots)
    if call.progress.kills:
        turn.killed_at = time.time()
    return turn


def ticket_to_run(call: Call) -> Ticket:
    site, options = call.site, call.options
    return _ticket_of(call)._replace(
        family="" if options.port else state.digest([site.repository, call.task.name]),
        port=options.port,
    )


def queue_to_restore(call: Call) -> Turn:
    """Queue for the same locks, and for no memory."""
    return Turn(call.site, call.console, _ticket_of(call), call.options.wait)


@contextlib.contextmanager
def holding(site: Site, console: Console, holder: str, options: Options) -> Iterator[Turn]:
    """Hold named locks for a block, and remember how long it took."""
    ticket = _ticket(site, holder, os.getcwd(), named_wants(site, options.lock), time.time())
    usage = "\0".join([holder, *options.lock])  # No task can have this name.
    turn = Turn(site, console, ticket, options.wait, usage)
    try:
        while not turn.take():
            pass
        console.erase()
        yield turn
    finally:
        turn.release()
        if turn.ticket.state == HOLDING:
            admission.record_usage(site, usage, 0, time.time() - turn.ticket.since)


@contextlib.contextmanager
def following(call: Call, leader: str) -> Iterator[None]:
    """Let the flight with that ticket see that whatever runs around this call waits for it."""
    ticket = _ticket(call.site, call.task.name, call.folder, [], call.arrived)
    ticket = ticket._replace(inside=list(lineage.inside()), state=FOLLOWING, line=leader)
    posting = Posting(call.site, ticket)
    try:
        yield
    finally:
        posting.withdraw()


def _ticket_of(call: Call) -> Ticket:
    site, name = call.site, call.task.name
    wants = [task_want(site, name), *named_wants(site, call.options.lock)]
    return _ticket(site, name, call.folder, wants, call.arrived)


def _ticket(site: Site, name: str, folder: str, wants: list[Want], arrived: float) -> Ticket:
    id = f"{int(arrived * 1e6):014x}{os.urandom(4).hex()}"
    ticket = Ticket(id, name, site.root, folder, os.getpid(), HOST, wants, [], since=arrived)
    return ticket._replace(locks=site.config.locks)
