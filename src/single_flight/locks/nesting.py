"""Locks taken inside other locks: what is inherited, and which waits could never end."""

from collections.abc import Callable

from single_flight.locks import ancestry, lineage
from single_flight.locks.admission import RETRY
from single_flight.locks.queue import Queue
from single_flight.locks.requests import LockRequest
from single_flight.locks.tickets import ADMITTING, FOLLOWING, HOLDING, Ticket, tag
from single_flight.model.errors import UsageError
from single_flight.workspace.folders import Workspace


def recover_lineage(queue: Queue) -> None:
    """turbo, tox and `env -i` drop the variable, so look among the holders for our ancestors."""
    if not lineage.is_known() and (holders := queue.tagged(HOLDING)):
        tags, ids = ancestry.traces()
        lineage.adopt(sorted(holders & set(ids).union(*map(queue.tagged, tags))))


def nest(workspace: Workspace, ticket: Ticket, around: list[Ticket]) -> Ticket:
    """A ticket as it is inside others, outermost first, whose locks and admission it inherits."""
    return ticket._replace(
        requests=[_inherit(workspace, request, around) for request in ticket.requests],
        inside=[outer.id for outer in around],
        family="" if any(outer.family for outer in around) else ticket.family,
    )


def _inherit(workspace: Workspace, request: LockRequest, around: list[Ticket]) -> LockRequest:
    """Swap a lock that is held around us for one that only our siblings contend for."""
    held = [(t, w) for t in around for w in t.requests if w.base == request.id]
    if not held:
        return request
    if request.label.startswith("task ") and any(each.shared for _, each in held):
        request = request._replace(shared=True)  # The outer call has vouched for its effects.
    if not request.shared and (sharer := next((t for t, w in held if w.shared), None)):
        raise UsageError(
            f"cannot take {request.label} exclusively inside {sharer.task}, which holds it shared; "
            "make the outer lock exclusive"
        )
    parent = held[-1][0].id
    addresses = [f"{folder}/queue/{parent}.{request.id}" for folder in workspace.shared]
    return request._replace(id=f"{request.id}@{parent}", addresses=addresses)


def refuse_cycle(me: Ticket, queue: Queue) -> None:
    """Fail if a holder waits for what is held around us. The last to arrive is the one to fail."""

    def for_good(ticket: Ticket, waiter: Ticket) -> bool:
        if waiter.state == FOLLOWING:  # It has no way to give up, whenever it came.
            return True
        return ticket.state == HOLDING and waiter.id < me.id and bool(waiter.conflict(ticket))

    holders = queue.holders(me)
    stuck = _stuck(me, queue, for_good) if holders else set()
    for holder in holders:
        request = me.conflict(holder)
        if request and lineage.in_this_thread(holder.id):
            raise UsageError(
                f"deadlock: {me.task} needs {request.label}, but another coroutine of this thread "
                "holds it; do not await inside the block, or run it with asyncio.to_thread"
            )
        if request and holder.id in stuck:
            raise UsageError(
                f"deadlock: {me.task} needs {request.label}, but its holder {holder.task} "
                f"(pid {holder.pid}) waits for what runs around this call; "
                "list the lock on the outer task"
            )


def stuck_behind(me: Ticket, queue: Queue) -> set[str]:
    """The tickets that cannot go on before we have, so we must not wait for them."""

    def for_now(ticket: Ticket, waiter: Ticket) -> bool:
        if waiter.state == FOLLOWING:
            return True
        admitted_first = waiter.state == ADMITTING and ticket.family
        before = ticket.state == HOLDING or ticket.id < waiter.id
        return before and bool(admitted_first or waiter.conflict(ticket))

    return _stuck(me, queue, for_now)


def _stuck(me: Ticket, queue: Queue, blocks: Callable[[Ticket, Ticket], bool]) -> set[str]:
    stuck = set(me.inside)
    pending = list(me.inside)
    for ticket in queue.live(pending):  # The list grows as it is read.
        ids = queue.tagged(tag(FOLLOWING, ticket.id)).union(queue.rivals(ticket))
        if ticket.family:
            ids.update(id for id, line in queue.details(ADMITTING).items() if line != RETRY)
        for waiter in queue.live(ids - stuck - {me.id}):
            if waiter.state != HOLDING and blocks(ticket, waiter):
                pending += {waiter.id, *waiter.inside} - stuck
                stuck.update([waiter.id, *waiter.inside])
    return stuck
