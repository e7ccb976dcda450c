"""A flight as its callers see it: a few files in its task's folder, named by its id."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from single_flight.model.key import Read
from single_flight.model.outcome import ORDERED
from single_flight.system import files
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

# The files of a flight, by suffix.
HEADER = "header"  # Written last. Nobody looks at a flight that has none.
MANIFEST = "manifest"
LOG = "log"
LIVE = "live"  # A latch that the keeper holds.
CROWD = "crowd"  # A latch that the callers share. The keeper takes it to stop the flight.
PRESENCE = "seat"  # A latch for each caller. One that is left behind tells of a killed caller.
LEADER = "leader"  # The name of the leader's seat.
ENDED = "ended"  # The work is over, so a call that arrives now is not answered by it.
CANCEL = "cancel"
TYPED = "typed"  # The leader has passed on a key. macOS gives the keeper no other sign of that.
UP = "up"  # Its server answers.

_FAR = 1 << 20  # A caller who gives up this far behind is not shown the rest.
_KEPT = 8  # Ended flights to keep for a task that is never without a caller.


class Header(NamedTuple):
    """What a caller needs to know of a flight in order to join it."""

    task: str
    worktree: str
    private: str  # Why nobody may join.
    sandbox: str
    call: str  # See `Key.call`.
    stamp: str = ""  # The stamp and the digest of its assumed reads, as it began.
    digest: str = ""
    reads: Sequence[Read] = ()  # The others that were known before it began.
    git: Mapping[str, str] = {}  # Git's state then, which counts if the task goes on to ask.
    generated: Mapping[str, str] = {}  # The digests of files that its leader's job wrote.
    landmarks: Mapping[str, str] = {}  # The folders whose paths its followers rewrite.
    traced: bool = False
    pid: int = 0
    started: float = 0
    terminals: Sequence[int] = ()
    locks: str = "kernel"  # The provider of its latches.
    input: int = 0  # The state of its leader's standard input.
    layout: str = ORDERED  # As far as is known before it starts.


class Flight:
    def __init__(self, workspace: Workspace, path: str) -> None:
        self.workspace = workspace
        self.path = path
        self.id = os.path.basename(path)
        self.ticket = self.id.partition("-")[2]

    def file(self, suffix: str) -> str:
        return f"{self.path}.{suffix}"

    def header(self) -> Header | None:
        record = state.load(self.file(HEADER))
        return Header(**record) if record else None

    def mark(self, suffix: str) -> bool:
        try:
            os.close(state.create(self.file(suffix)))
        except OSError:
            return False
        return True

    def has(self, suffix: str) -> bool:
        return os.path.exists(self.file(suffix))

    def is_live(self) -> bool:
        with contextlib.closing(self.workspace.latch(self.file(LIVE))) as live:
            return live.held()

    def presences(self) -> dict[str, bool]:
        """The path of each caller's seat, and whether that caller is alive."""
        folder = os.path.dirname(self.path)
        found = {}
        for name in state.names(folder):
            if name.startswith(self.id) and name.endswith(PRESENCE):
                with contextlib.closing(self.workspace.latch(f"{folder}/{name}")) as presence:
                    found[f"{folder}/{name}"] = presence.held()
        return found

    def leader_was_killed(self) -> bool:
        """Whether the leader has gone and left its seat behind. It has a moment to do either."""
        path, deadline = self.file(f"{LEADER}.{PRESENCE}"), time.monotonic() + 2
        while alive := self.presences().get(path):
            if time.monotonic() > deadline:
                break
            time.sleep(0.01)
        return not alive and os.path.exists(path)

    def clear_presences(self, crowd_is_gone: bool = False) -> bool:
        """Remove the seats that killed callers have left behind, and say whether there were any.

        A dying process loses its latches one by one, so its seat may outlast the crowd.
        """
        dead = [
            presence for presence, alive in self.presences().items() if crowd_is_gone or not alive
        ]
        for presence in dead:
            state.remove(presence)
        return bool(dead)


class Presence:
    """A caller's presence in a flight, which goes on for as long as anyone is present."""

    def __init__(self, flight: Flight, name: str = "") -> None:
        self.flight = flight
        self._path = flight.file(f"{name or os.urandom(4).hex()}.{PRESENCE}")
        self._presence = flight.workspace.latch(self._path)
        self._crowd = flight.workspace.latch(flight.file(CROWD))
        self.live = flight.workspace.latch(flight.file(LIVE))
        self.log = -1
        self._given_up = False

    def take(self) -> bool:
        """Fails if the flight is being stopped or is gone."""
        try:
            self.log = files.open_file(self.flight.file(LOG))
            # The keeper takes the crowd's latch for a moment to count; for good, only to stop.
            if not self._crowd.take_within(2, shared=True):
                return False
        except OSError:
            return False
        with contextlib.suppress(OSError):
            self._presence.take_within(0.1)
        self.live.held()  # Opens it, so that deleting the state does not look like a death.
        return True

    def keep(self) -> None:
        """A caller who has given up stays only while nobody else is present."""
        if not self._given_up:
            self._crowd.keep()
            self._presence.keep()
        elif not self._is_last():
            raise KeyboardInterrupt

    def vacate(self) -> None:
        """Leave no seat behind, as this caller has lived to see the flight's end."""
        state.remove_whole(self._path)
        self._presence.release()

    def give_up(self) -> None:
        """Leave on purpose, unlike a killed caller, whose retry the flight would wait for."""
        self._given_up = True
        self._presence.release()
        self.flight.clear_presences()
        state.remove(self._path)
        self._crowd.release()
        if self.log >= 0 and os.fstat(self.log).st_size - os.lseek(self.log, 0, os.SEEK_CUR) > _FAR:
            os.close(self.log)
            self.log = -1

    def _is_last(self) -> bool:
        if self.flight.has(CANCEL) or self.flight.has(ENDED):
            return True
        with contextlib.suppress(OSError):
            last = self._crowd.take() or self._crowd.held()
            self._crowd.release()
            return last
        return False

    def close(self) -> None:
        for latch in (self._presence, self._crowd, self.live):
            latch.release()
            latch.close()
        if self.log >= 0:
            os.close(self.log)
            self.log = -1


def flights_of(workspace: Workspace, name: str) -> Iterator[tuple[Flight, set[str]]]:
    """Each flight of a task in this worktree, oldest first, with the suffixes of its files."""
    for folder in workspace.task_folders(name):
        found: dict[str, set[str]] = {}
        for file in state.names(f"{folder}/flights"):
            id, _, suffix = file.partition(".")
            found.setdefault(id, set()).add(suffix)
        for id in sorted(found):
            yield Flight(workspace, f"{folder}/flights/{id}"), found[id]


@contextlib.contextmanager
def attending(workspace: Workspace, name: str) -> Iterator[None]:
    """Keep a task's flights on disk until a call of it has been answered."""
    latches = [workspace.latch(f"{folder}/callers") for folder in workspace.task_folders(name)]
    try:
        for latch in latches:
            with contextlib.suppress(OSError):  # A sweeper has it for a moment.
                latch.take_within(2, shared=True)
        yield
    finally:
        for latch in latches:
            latch.release()
            latch.close()
        sweep(workspace, name)


def sweep(workspace: Workspace, name: str) -> None:
    """Remove a task's flights that are over, unless a caller may still come for one."""
    over = [
        (flight, files) for flight, files in flights_of(workspace, name) if not flight.is_live()
    ]
    if not over:
        return
    for folder in workspace.task_folders(name):
        with contextlib.closing(workspace.latch(f"{folder}/callers")) as callers:
            with contextlib.suppress(OSError):
                if not callers.take():
                    over = over[:-_KEPT]
                    break
            callers.release()
    for flight, suffixes in over:
        if (header := flight.header()) and header.locks != workspace.config.locks:
            continue  # Our latches cannot tell whether it is over.
        for suffix in sorted(suffixes, key=lambda suffix: suffix != HEADER):
            state.remove_whole(flight.file(suffix))
