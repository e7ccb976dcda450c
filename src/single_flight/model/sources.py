"""How plugins tell what a task depends on: by facts of their own, or by watching it run."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from single_flight.model.key import Read
from single_flight.model.miss import Miss

ALL_NAMES = "*"  # The name of a learned read that stands for the names of all input files.


class Source(Protocol):
    """One kind of fact. It is made anew for each look at the world, so it may keep what it sees."""

    name: str

    def facts(self) -> Sequence[Read]:
        """What holds now and counts for the call. The core asks before a flight."""

    def check(self, reads: Sequence[Read]) -> Miss | None:
        """Why some of its own reads no longer hold. If this raises, they do not."""


class Access(NamedTuple):
    """Something that a function's own process did, where no tracer can follow it."""

    kind: Literal["read", "list", "write", "gap"]
    path: str  # For a gap, its cause in words.
    at: int  # Nanoseconds of Unix time. It happened no earlier.
    existed: bool = True


class Trace(NamedTuple):
    # Each is named by its path. Its digest's first word is what was there, if anything was.
    reads: Sequence[Read] = ()
    writes: frozenset[str] = frozenset()  # Relative to the worktree.
    gaps: Sequence[str] = ()  # Why it may have missed something. The assumed reads then count too.
    git: Literal["", "config", "state"] = ""  # How much of git's folder was read.
    changed: str = ""  # What changed between its first reading and the flight's end.
    edited: frozenset[str] = frozenset()  # The paths among those that others changed.
    void: str = ""  # Why tracing disturbed the task, which must then run again.


class Tracer(Protocol):
    """Watches one flight's processes. The leader makes it, and the keeper is the leader's fork."""

    @property
    def descriptors(self) -> Sequence[int]:
        """Those that the keeper must keep open."""

    def enter(self) -> None:
        """Called in each process that the flight's leader or keeper starts, just after the fork."""

    def note(self, accesses: Sequence[Access]) -> None:
        """Called in the leader when a function has ended."""

    def has_disturbed(self) -> bool:
        """Called in the keeper as output arrives. Once true, the flight will be void."""

    def finish(self) -> Trace:
        """Called in the keeper when the work has ended."""

    def close(self) -> None:
        """Called in the leader as it leaves, which may be before the flight ends."""
