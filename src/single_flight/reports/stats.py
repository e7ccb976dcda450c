"""What history adds up to.

A caller that dies of SIGKILL leaves no record. Following a flight is not waiting. "Reuse would
save" counts passes with `reuse` off that repeated a pass of the hour before, with no input touched
between, so it is a lower bound.
"""

from collections import Counter, defaultdict
from operator import attrgetter
from typing import NamedTuple

from single_flight.model.events import Event
from single_flight.model.miss import Miss
from single_flight.model.options import HOUR
from single_flight.model.outcome import KILLED

MINUTE = 60.0

_VERDICTS = ("passed", "failed")


class Herd(NamedTuple):
    calls: int
    executions: int
    start: float


class Cause(NamedTuple):
    reason: str
    calls: int


class Saving(NamedTuple):
    executions: int
    wall: float
    cpu: float


class TaskStats(NamedTuple):
    task: str
    calls: int
    executions: int
    reused: int
    joined: int
    killed: int
    saved: Saving
    worst_herd: Herd | None
    longest_wait: float
    misses: list[Cause]
    reuse_would_save: Saving
    store_saved: Saving  # The part of `saved` that came from other machines.


class Stats(NamedTuple):
    since: float | None
    tasks: list[TaskStats]


class _Tally:
    """One task's events. Filled in one pass, as each pass over a long history is slow."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.led: list[float] = []  # The starts of the calls that ran.
        self.flights: set[str] = set()
        self.causes: Counter[str] = Counter()
        self.shared: dict[str, int] = defaultdict(int)
        self.answered: list[Event] = []
        self.unreused: list[Event] = []
        self.killed = 0
        self.longest_wait = 0.0


def add_up(events: list[Event], since: float | None) -> Stats:
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for event in events:
        tally = tallies[event.task]
        if event.kind == "flight":
            tally.flights.add(event.flight)
            if event.verdict == KILLED:
                tally.killed += 1
            elif not event.reuse and event.stamp and event.verdict == "passed":
                tally.unreused.append(event)
        elif event.kind == "call":
            tally.starts.append(event.start)
            if event.waited > tally.longest_wait:
                tally.longest_wait = event.waited
            if event.how == "ran":
                tally.flights.add(event.flight)  # One that died with its keeper has no event.
                tally.led.append(event.start)
                # A line that 0.2.0 wrote has only the words.
                tally.causes.update(Miss(*event.miss).causes() if event.miss else [event.reason])
            elif event.how:
                tally.shared[event.how] += 1
                if event.verdict in _VERDICTS:
                    tally.answered.append(event)
    tasks = [_task(name, tally) for name, tally in tallies.items()]
    return Stats(since, sorted(tasks, key=lambda task: (-task.calls, task.task)))


def _task(name: str, tally: _Tally) -> TaskStats:
    return TaskStats(
        task=name,
        calls=len(tally.starts),
        executions=len(tally.flights),
        reused=tally.shared["reused"],
        joined=tally.shared["joined"],
        killed=tally.killed,
        saved=_saving(tally.answered),
        worst_herd=_worst_herd(sorted(tally.starts), tally.led),
        longest_wait=tally.longest_wait,
        misses=[Cause(*each) for each in tally.causes.most_common(5)],
        reuse_would_save=_saving(_repeats(tally.unreused)),
        store_saved=_saving([event for event in tally.answered if event.fetched]),
    )


def _saving(events: list[Event]) -> Saving:
    wall, cpu = (sum(map(attrgetter(field), events)) for field in ("cost", "cpu"))
    return Saving(len(events), wall, cpu)


def _worst_herd(starts: list[float], led: list[float]) -> Herd | None:
    """The most calls in any sixty seconds. Of equal herds, the latest."""
    if not starts:
        return None
    first = best = most = 0
    for last, start in enumerate(starts):
        while start - starts[first] >= MINUTE:
            first += 1
        if last - first + 1 >= most:
            best, most = first, last - first + 1
    began = starts[best]
    return Herd(most, len([start for start in led if 0 <= start - began < MINUTE]), began)


def _repeats(passes: list[Event]) -> list[Event]:
    """The passes that a pass of the hour before would have answered."""
    stored: dict[str, float] = {}
    repeats = []
    for flight in sorted(passes, key=attrgetter("start")):
        if flight.start - stored.get(flight.stamp, -HOUR) <= HOUR:
            repeats.append(flight)
        elif not flight.reason:
            stored[flight.stamp] = flight.start + flight.seconds
    return repeats
