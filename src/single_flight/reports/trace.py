"""History in the Trace Event format, which Perfetto opens."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from single_flight.model.events import Event

_CALLERS = 1_000_000  # The first lane of callers. Flights have those before it.


def trace(events: list[Event]) -> dict[str, object]:
    """Each task is a process, whose threads are lanes of flights and of callers."""
    tasks: dict[str, list[Event]] = defaultdict(list)
    for event in sorted(events, key=attrgetter("start")):
        tasks[event.task].append(event)
    entries: list[dict[str, object]] = []
    for pid, (task, own) in enumerate(tasks.items(), 1):
        entries.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": task}})
        for kind, label, first in (("flight", "flights", 1), ("call", "callers", _CALLERS)):
            lanes = set()
            for lane, event in _lanes([event for event in own if event.kind == kind]):
                place = {"pid": pid, "tid": first + lane}
                if lane not in lanes:
                    lanes.add(lane)
                    entries.append(
                        {"ph": "M", "name": "thread_name", **place, "args": {"name": label}}
                    )
                entries += ({**each, **place} for each in _slices(event))
    return {"traceEvents": entries, "displayTimeUnit": "ms"}


def _lanes(events: list[Event]) -> Iterator[tuple[int, Event]]:
    """Slices on one thread may not overlap, so each event takes a lane that is free."""
    ends: list[tuple[int, int]] = []
    for event in events:
        start = _micros(event.start)
        lane = heapq.heappop(ends)[1] if ends and ends[0][0] < start else len(ends)
        heapq.heappush(ends, (start + _micros(event.seconds), lane))
        yield lane, event


def _slices(event: Event) -> Iterator[dict[str, object]]:
    whole = {"ph": "X", "cat": event.kind, "ts": _micros(event.start)}
    name = event.how or event.verdict
    yield whole | {"name": name, "dur": _micros(event.seconds), "args": event._asdict()}
    if event.waited:
        waited = _micros(min(event.waited, event.seconds))
        yield whole | {"name": "waiting", "cat": "wait", "dur": waited}


def _micros(seconds: float) -> int:
    return round(seconds * 1e6)
