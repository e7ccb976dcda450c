"""One look at the queue. It goes by file names, so that a long queue costs no more reads."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from single_flight.locks.tickets import (
    HOLDING,
    PROVIDER,
    TICKET,
    Ticket,
    bury,
    listing,
    lock_tag,
    look_up,
    provider_tags,
)
from single_flight.model.errors import UsageError
from single_flight.workspace.folders import Workspace

_SWEPT = 8


class Obstacle(NamedTuple):
    """What keeps a caller waiting."""

    what: str
    holders: Sequence[Ticket] = ()
    place: int = 0
    watch: Sequence[Ticket] = ()  # Little changes for the caller until one of these moves.
    line: str = ""  # The line for admission that the caller belongs in.
    first: Ticket | None = None  # The waiter at the front, if the holders keep only that waiting.
    elsewhere: str = ""  # A holder on another machine.


class Queue:
    def __init__(self, workspace: Workspace, buried: set[str]) -> None:
        """`buried` lasts from look to look, since a sandbox cannot remove every dead ticket."""
        self._workspace = workspace
        self._buried = buried
        self._read: dict[str, Ticket | None] = {}
        self._tagged: dict[str, set[str]] = defaultdict(set)
        for name in listing(workspace):
            id, _, tag = name.partition(".")
            self._tagged[tag].add(id)

    def tagged(self, tag: str) -> set[str]:
        return self._tagged[tag]

    def details(self, kind: str) -> dict[str, str]:
        """The detail of each ticket's tag of one kind."""
        found = ((tag.partition("-"), ids) for tag, ids in self._tagged.items())
        return {id: detail for (each, _, detail), ids in found if each == kind for id in ids}

    def live(self, ids: Iterable[str]) -> Iterator[Ticket]:
        """Read tickets, only as far as they are asked for. The dead are buried on the way."""
        for id in ids:
            if id not in self._read and id not in self._buried:
                self._read[id], dead = look_up(self._workspace, id)
                for remains in dead:
                    self._buried.add(id)
                    bury(remains)
            if ticket := self._read.get(id):
                yield ticket

    def awake(self, ids: Iterable[str]) -> Iterator[Ticket]:
        return (t for t in self.live(ids) if t.state == HOLDING or not t.is_silent())

    def sweep(self) -> None:
        """Bury the oldest of the dead, whose locks nobody may ever ask for again."""
        list(self.live(sorted(self.tagged(TICKET))[:_SWEPT]))

    def running(self) -> list[Ticket]:
        return list(self.live(sorted(self.tagged(HOLDING))))

    def holders(self, me: Ticket) -> list[Ticket]:
        """Those who hold a lock that a ticket cannot have with them."""
        ids = self._requesting(
            (request.base, request.shared) for request in me.requests
        ) & self.tagged(HOLDING)
        return [ticket for ticket in self.live(sorted(ids)) if me.conflict(ticket)]

    def rivals(self, me: Ticket) -> list[str]:
        """Those who wait for such a lock, in order of arrival."""
        ids = self._requesting(
            (request.id, request.shared) for request in me.requests
        ) - self.tagged(HOLDING)
        return sorted(ids)

    def refuse_other_providers(self, me: Ticket) -> None:
        """Fail rather than run beside a caller whose latches ours do not exclude."""
        if own := provider_tags(me.locks):
            ids = self.tagged(TICKET) - self.tagged(own.pop())
        else:
            ids = {
                id for tag, ids in self._tagged.items() if tag.startswith(PROVIDER) for id in ids
            }
        on_disk = me._replace(
            requests=[w for w in me.requests if not w.label.startswith("lock team:")]
        )
        for other in self.live(sorted(ids - set(me.inside))):
            beside = os.path.exists(f"{self._workspace.local}/queue/{other.id}.{TICKET}")
            if other.locks != me.locks and (beside or on_disk.conflict(other)):
                raise UsageError(
                    f'this call has locks = "{me.locks}", but {other.task} (pid {other.pid} in '
                    f'{other.folder}) has locks = "{other.locks}", and neither excludes the other, '
                    "so nothing ran; give both one setting, or retry when it has ended"
                )

    def _requesting(self, locks: Iterable[tuple[str, bool]]) -> set[str]:
        found: set[str] = set()
        for id, shared in locks:
            found |= self.tagged(lock_tag(id, False))
            if not shared:
                found |= self.tagged(lock_tag(id, True))
        return found
