"""The words of the protocol: task, call, work and outcome."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
lazy import signal

from single_flight.options import Options

if TYPE_CHECKING:
    from single_flight.console import Console
    from single_flight.keys.key import KeyReader
    from single_flight.site import Site

# How a flight can end. Only the first is a verdict, and its status says which.
FINISHED = "finished"
KILLED = "killed"
CANCELLED = "cancelled"
TIMED_OUT = "timed out"
UNSTARTED = "could not start"
LOST = "lost"  # It died with its leader or keeper, so its followers take over.

# How a flight's log holds the task's standard output and error.
ORDERED = "ordered"  # Apart, and in the order of their writing.
UNORDERED = "unordered"  # Apart, but both were written at once, so their order is a guess.
MERGED = "merged"  # As one stream.

# The signals that a shell's exit status of 128 + N is taken for: HUP, INT, ABRT, KILL and TERM.
_RELAYED = (1, 2, 6, 9, 15)


class Task(NamedTuple):
    name: str
    options: Options
    folder: str  # Where the task is declared. Inputs and outputs are relative to it.
    files: tuple[str, ...] = ()  # The files that define it.
    origin: str = ""  # Where its command is written, for messages.
    may_lack: tuple[str, ...] = ()  # Those of its `outputs` that a flight need not produce.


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
    reads: Sequence[
        Sequence[str]
    ] = ()  # What only the flight showed to count, as source, name and digest.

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


class Command(NamedTuple):
    """Work that the keeper runs, so it goes on when its leader leaves."""

    argv: Sequence[str]


class Function(NamedTuple):
    """Work that runs in the leader's own process."""

    run: Callable[[], Outcome]


class Call:
    """One request for a task. `arguments` is all that tells it from the task's other calls."""

    site: Site
    console: Console
    keys: KeyReader

    def __init__(
        self,
        task: Task,
        work: Command | Function,
        arguments: object,
        *,
        folder: str | None = None,
        env: Mapping[str, str] | None = None,
        fresh: bool = False,
        unshared: str = "",
    ) -> None:
        self.task = task
        self.options = task.options
        self.work = work
        self.arguments = arguments
        self.folder = os.path.realpath(folder or os.getcwd())
        self.env = dict(os.environ if env is None else env)
        self.fresh = fresh or self.env.get("SINGLE_FLIGHT_FRESH", "") not in ("", "0")
        self.unshared = unshared or ("" if task.options.join else "join is off")
        self.arrived = time.time()
        self.progress = Progress()

    def say(self, text: str) -> None:
        self.console.say(text)


class Progress:
    """What has happened to a call so far."""

    def __init__(self) -> None:
        self.earlier: set[str] = set()  # Flights that began before it arrived.
        self.passed_over: set[str] = set()  # Flights that it will not join, or not again.
        self.git: dict[str, str] = {}  # Git's state as it was when it joined a flight.
        self.refused: set[str] = set()  # Flights whose outputs it could not restore.
        self.identity = ""  # Its key without files and toolchain, as it was on arrival.
        self.wants_outputs = False  # It followed a build in another worktree.
        self.took_input = False  # Its task may have read input, which a rerun would lack.
        self.how = ""  # reused, joined or ran
        self.flight = ""  # The flight whose output it has shown.
        self.reason = ""  # Why it had to run.
        self.looked = 0.0  # When it last looked for a result.
        self.asked = 0  # How often it has looked for a flight to join.
        self.waited = 0.0
        self.kills = 0
        self.losses = 0


class Facts(NamedTuple):
    """What a plugin adds to the key."""

    # Named in a miss as "mypy 1.9 → 1.10", or as "mypy changed" if the value starts with "#".
    # Values are stored, so give "#" and a digest for anything that may be secret.
    values: Mapping[str, str]
    # Files whose stamps show a change that was made and undone during a flight.
    watch: Sequence[str] = ()


class Event(NamedTuple):
    """A call or a flight that has ended."""

    kind: str  # call or flight
    task: str
    worktree: str
    start: float
    seconds: float
    verdict: str
    flight: str
    how: str = ""  # A call was reused, joined or ran. It is empty if nothing answered.
    waited: float = 0
    reason: str = ""  # Why a call had to run, or why a flight was not stored.
    cost: float = 0  # The seconds and the CPU seconds that the flight took.
    cpu: float = 0
    peak: int = 0
    stamp: str = ""  # Equal for flights of one call with no edit between them.
    reuse: bool = False


class Finding(NamedTuple):
    """Something that `single-flight doctor` has found wrong."""

    kind: str  # A fixed word for programs, such as `missing-hook`.
    problem: str
    fix: str


# A question's answer. Calling it delivers the output; if it gives no outcome, the call asks again.
type Answer = Callable[[], Outcome | None]
