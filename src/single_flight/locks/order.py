"""First come, first served: a caller goes after every earlier one that needs one of its locks."""

from collections.abc import Iterable

from single_flight.locks.admission import RETRY
from single_flight.locks.queue import Obstacle, Queue
from single_flight.locks.tickets import ADMITTING, Ticket, tag


def obstacle(me: Ticket, queue: Queue, stuck: set[str]) -> Obstacle | None:
    """Who has or gets our locks before us. The `stuck` are waiting for us, so we pass them."""
    holders = queue.holders(me)
    passed = stuck | queue.tagged(tag(ADMITTING, RETRY))
    ahead = [id for id in queue.rivals(me) if id < me.id and id not in passed]
    # Each watches only the one before it, so a release wakes one waiter and not all.
    before = _rival(me, queue, reversed(ahead)) or next(reversed(holders), None)
    if before is None:
        return None
    first = None if holders else _rival(me, queue, ahead) or before
    request = me.conflict(first or holders[0])
    if first:
        holders = queue.holders(first)
        if not holders and first.state == ADMITTING:
            holders = [ticket for ticket in queue.running() if ticket.family]
    return Obstacle(
        request.label if request else "", holders, len(ahead) + 1, [before], first=first
    )


def _rival(me: Ticket, queue: Queue, ids: Iterable[str]) -> Ticket | None:
    return next((ticket for ticket in queue.awake(ids) if me.conflict(ticket)), None)
