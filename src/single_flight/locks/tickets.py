"""A ticket for each caller that waits or holds, alive for as long as its latch is."""

import contextlib
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from single_flight.locks.lineage import VARIABLE
from single_flight.locks.requests import LockRequest
from single_flight.model.errors import UsageError
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
from single_flight.workspace.removal import Removal
lazy from single_flight.system import processes

WAITING = "waiting"
ADMITTING = "admitting"  # Its locks are free, and it waits for memory or a slot.
HOLDING = "holding"
FOLLOWING = "following"  # A nested call in another's flight. It is posted for deadlocks to show.

_VERSION = 1  # All releases share the queue, so a ticket keeps its fields.

TICKET = "ticket"
PROVIDER = "provider"

# A waiter that has been silent for this long is suspended, and the queue moves past it.
_SILENCE = 10.0


def tag(kind: str, detail: str) -> str:
    return f"{kind}-{detail}" if detail else kind


def lock_tag(id: str, shared: bool) -> str:
    return tag("shared" if shared else "exclusive", id)


def provider_tags(locks: str) -> set[str]:
    return set() if locks == "kernel" else {tag(PROVIDER, state.slug(locks))}


class Ticket(NamedTuple):
    id: str  # Sorts by arrival.
    task: str
    worktree: str
    folder: str
    pid: int
    host: str
    requests: list[LockRequest]
    inside: list[str]  # The tickets of the flights and locks around this one.
    state: str = WAITING
    since: float = 0
    family: str = ""  # Equal for one task in all worktrees of a repository, if it is admitted.
    claim: int = 0
    memory: int = 0
    usual: float = 0
    port: int | None = None
    suspended: bool = False
    line: str = ""  # The line that it is admitted from, or the ticket that it follows.
    locks: str = "kernel"  # The provider of its latches.
    path: str = ""

    @property
    def stage(self) -> str:
        return tag(self.state, self.line)

    @property
    def tags(self) -> set[str]:
        """What the queue finds it by. Each is an empty file beside the ticket."""
        locks = {
            lock_tag(id, request.shared)
            for request in self.requests
            for id in (request.id, request.base)
        }
        return {self.stage, *locks, *provider_tags(self.locks)}

    def conflict(self, other: Ticket) -> LockRequest | None:
        """The first lock of ours that the other ticket cannot have at the same time."""
        if other.id == self.id or other.id in self.inside:
            return None
        for ours in self.requests:
            for theirs in other.requests:
                # An inherited lock counts against everyone, as its holder may outlast its parent.
                same = ours.base == theirs.base if other.state == HOLDING else ours.id == theirs.id
                if same and not (ours.shared and theirs.shared):
                    return ours
        return None

    def has_moved(self) -> bool:
        """Whether it has left the stage that it was read in."""
        return not os.path.exists(f"{self.path}.{self.stage}")

    def is_silent(self) -> bool:
        try:
            return time.time() - os.stat(f"{self.path}.{TICKET}").st_mtime > _SILENCE
        except OSError:
            return True


class PostedTicket:
    """Our own ticket, in every queue folder that we can write."""

    def __init__(self, workspace: Workspace, ticket: Ticket) -> None:
        self.ticket = ticket
        self.latches = {}
        self._added: set[str] = set()
        self._removals: dict[str, Removal] = {}
        for folder in workspace.shared:
            path = f"{folder}/queue/{ticket.id}"
            latch = workspace.latch(f"{path}.live")
            with contextlib.suppress(OSError):
                latch.take()
                self.latches[path] = latch
                self._post_whole(path)

    def update(self, ticket: Ticket) -> None:
        old, self.ticket = self.ticket, ticket
        if ticket == old:
            return
        for path in self.latches:
            if os.path.exists(f"{path}.{TICKET}"):
                self._post(path, ticket.tags - old.tags)
            elif ticket.tags != old.tags:  # Any other news can wait for a beat.
                self._post_whole(path)
            _untag(path, old.tags - ticket.tags)

    def add_tag(self, tag: str) -> None:
        self._added.add(tag)
        for path in self.latches:
            _tag(path, [tag])

    def set_tag(self, kind: str, detail: str) -> None:
        """Replace the ticket's tag of one kind."""
        if (new := tag(kind, detail)) not in self._added:
            old = {each for each in self._added if each.partition("-")[0] == kind}
            self._added -= old
            self.add_tag(new)
            for path in self.latches:
                _untag(path, old)

    def beat(self) -> None:
        """Show that we are awake, and put the ticket back if it was deleted."""
        for path, latch in self.latches.items():
            latch.keep()
            try:
                os.utime(f"{path}.{TICKET}")
            except OSError:
                if self._removals[path].is_over():
                    self._post_whole(path)

    def withdraw(self) -> None:
        for path in self.latches:
            _untag(path, [*self.ticket.tags, TICKET])
        for latch in self.latches.values():
            latch.release()
        for path in self.latches:
            _remove(path)
        self.close()

    def close(self) -> None:
        for latch in self.latches.values():
            latch.close()
        self.latches = {}

    def _post_whole(self, path: str) -> None:
        self._post(path, self.ticket.tags | self._added)
        self._removals[path] = Removal(path)

    def _post(self, path: str, tags: Iterable[str]) -> None:
        record = self.ticket._asdict()
        record["wants"] = record.pop("requests")  # The name that 0.2.0 reads.
        if state.save(f"{path}.{TICKET}", record, version=_VERSION):
            _tag(path, tags)


def look_up(workspace: Workspace, id: str) -> tuple[Ticket | None, list[Ticket]]:
    """A ticket if it is alive, and otherwise what it left behind in each folder."""
    dead = []
    for folder in workspace.shared:
        path = f"{folder}/queue/{id}"
        with contextlib.closing(workspace.latch(f"{path}.live")) as latch:
            # In this order, a ticket that is withdrawn meanwhile is missing and not dead.
            alive, ticket = latch.held(), _read(path)
        if ticket and ticket.locks != workspace.config.locks:
            alive = _lives_under_its_provider(workspace, ticket)
        if ticket and alive:
            return ticket, []
        if ticket and os.path.exists(f"{path}.live"):
            dead.append(ticket)
    return None, dead


def read_queue(workspace: Workspace) -> tuple[list[Ticket], list[Ticket]]:
    """The live tickets in order of arrival, and the dead ones. Looking changes nothing."""
    ids = sorted(
        name.partition(".")[0] for name in listing(workspace) if name.endswith(f".{TICKET}")
    )
    found = [look_up(workspace, id) for id in ids]
    live = [ticket for ticket, _ in found if ticket and ticket.state != FOLLOWING]
    return live, [ticket for _, dead in found for ticket in dead]


def listing(workspace: Workspace) -> set[str]:
    return {name for folder in workspace.shared for name in state.names(f"{folder}/queue")}


def bury(ticket: Ticket) -> None:
    """Remove a dead ticket, once any process that its flight left behind is gone."""
    if ticket.state == HOLDING:
        processes.stop(VARIABLE, ticket.id)
    _untag(ticket.path, [*ticket.tags, TICKET])
    _remove(ticket.path)


def _lives_under_its_provider(workspace: Workspace, ticket: Ticket) -> bool:
    """That provider may be missing here, or not reach as far as us, so its beat counts too."""
    if not ticket.is_silent():
        return True
    with (
        contextlib.suppress(UsageError),
        contextlib.closing(workspace.latch(f"{ticket.path}.live", ticket.locks)) as latch,
    ):
        return latch.held()
    return False


def _read(path: str) -> Ticket | None:
    record = state.load(f"{path}.{TICKET}", _VERSION)
    if record is None:
        return None
    record.update(requests=[LockRequest(*request) for request in record.pop("wants")], path=path)
    return Ticket(**record)


def _tag(path: str, tags: Iterable[str]) -> None:
    with contextlib.suppress(OSError):
        for each in tags:
            os.close(state.create(f"{path}.{each}"))


def _untag(path: str, tags: Iterable[str]) -> None:
    for each in tags:
        state.remove(f"{path}.{each}")


def _remove(path: str) -> None:
    folder, id = os.path.split(path)
    for name in state.names(folder):
        if name.startswith(id):
            state.remove_whole(f"{folder}/{name}")
