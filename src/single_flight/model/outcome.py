"""How a flight ended."""

from collections.abc import Sequence
from typing import Any, NamedTuple
lazy import signal

# How a flight can end. Only the first is a verdict, and its status says which.
FINISHED = "finished"
KILLED = "killed"
CANCELLED = "cancelled"
TIMED_OUT = "timed out"
UNSTARTED = "could not start"
LOST = "lost"  # It died with its leader or keeper, so its followers take over.
VOID = "void"  # Tracing disturbed the task, so it runs again untraced.

# How a flight's log holds the task's standard output and error.
ORDERED = "ordered"  # Apart, and in the order of their writing.
UNORDERED = "unordered"  # Apart, but both were written at once, so their order is a guess.
MERGED = "merged"  # As one stream.

# The signals that a shell's exit status of 128 + N is taken for: HUP, INT, ABRT, KILL and TERM.
_RELAYED = (1, 2, 6, 9, 15)


class Outcome(NamedTuple):
    status: int = 0
    ending: str = FINISHED
    why: str = ""  # What happened to a flight that has no verdict.
    value: Any = None  # What an adapter hands on to followers. JSON must carry it.
    private: str = ""  # Why this outcome is for the leader alone.
    changed: str = ""  # Which input changed during the flight.
    unstored: str = ""  # Any other reason why it was not stored.
    ignored_input: int = 0  # The fullest state of standard input that it is known to do without.
    layout: str = ORDERED
    bound: bool = False  # Its output holds the worktree's path where that cannot be rewritten.
    seconds: float = 0
    cpu: float = 0
    peak: int = 0
    reads: Sequence[Sequence[str]] = ()  # The runs of its result's `Reads`, for followers to check.

    @property
    def passed(self) -> bool:
        return self.ending == FINISHED and self.status == 0

    @property
    def why_unstored(self) -> str:
        if self.changed:
            return "; ".join(filter(None, [f"{self.changed} during the flight", self.unstored]))
        return self.private or self.unstored

    @property
    def verdict(self) -> str:
        """`passed`, `failed`, or else how the flight ended."""
        if self.ending != FINISHED:
            return self.ending
        return "failed" if self.status else "passed"


def outcome_of(code: int) -> Outcome:
    """The outcome that a process's exit code stands for. Killed is not failed."""
    if code >= 0 and code - 128 not in _RELAYED:
        return Outcome(code)
    number = -code if code < 0 else code - 128
    name = {int(each): each.name for each in signal.Signals}.get(number, f"signal {number}")
    return Outcome(128 + number, KILLED, f"killed by {name}")
