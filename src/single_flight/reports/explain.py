"""What a call would do now, and what differs from the task's last flight."""

import contextlib
import os
import time
from typing import NamedTuple

from single_flight.console import Console
from single_flight.flights.flight import CANCEL, ENDED, MANIFEST, Flight
from single_flight.flights.join import flying_elsewhere, why_streams_differ
from single_flight.keys.key import Key
from single_flight.keys.manifest import (
    Manifest,
    changed_files,
    manifest_of,
    read_manifest,
    summary,
    touched_files,
    touches,
)
from single_flight.locks import admission, order
from single_flight.locks.queueing import ticket_to_run
from single_flight.locks.waiting import cause
from single_flight.model import Call
from single_flight.reports.replica import QuietReader, ReplicaReader
from single_flight.reports.status import QueueAtRest
from single_flight.reports.tasks import live_flight
from single_flight.results.last import Comparison, Outline, read_last
from single_flight.results.outputs import Outputs
from single_flight.results.restore import plan_for
from single_flight.results.restore_plan import Refused
from single_flight.results.reuse import objection
from single_flight.results.store import open_result
from single_flight.units import show_duration


class Difference(NamedTuple):
    kind: str  # call, file, toolchain or variable
    name: str
    change: str  # added, removed or changed
    was: str | None = None  # Versions, and never a variable's value.
    now: str | None = None


class LastFlight(NamedTuple):
    verdict: str
    age: float
    stored: bool


class Explanation(NamedTuple):
    task: str
    action: str  # reuse, join, wait or run
    reason: str
    last: LastFlight | None
    differences: list[Difference] | None  # None if there are no two keys to compare.
    assumed: list[str]  # What is taken to be as it was last time.


def explain(call: Call, outline: Outline | None = None) -> Explanation:
    """`outline` is given if the call was made from it."""
    name = call.task.name
    flight, last = live_flight(call.site, name), read_last(call.site, name)
    before = read_manifest(last.manifest) if last else None
    newest = (flight and read_manifest(flight.file(MANIFEST))) or before
    reader = QuietReader(call, newest)
    assumed = ["its key option"] if call.options.key else []
    if outline and newest and newest.request and not (call.unshared or call.options.port):
        reader = ReplicaReader(call, outline, newest)
        assumed.append("its arguments, options and folder")
        if names := [each for each in outline.set_by_host if each in newest.variables]:
            assumed.append(f"the variables that its host sets ({', '.join(names)})")
    key, found = reader.read(), None
    if before and before.request and key.call:
        found = _differences(before, manifest_of(key), by_content=bool(key.digest))
    with contextlib.closing(Console()) as call.console:  # Our streams stand for the caller's.
        action, reason = _reuse(call, key) or _join(call, key, flight) or _run(call, key, flight)
    shown = last and LastFlight(last.verdict, time.time() - last.ended, last.stored)
    return Explanation(name, action, reason, shown, found, assumed)


def _reuse(call: Call, key: Key) -> tuple[str, str] | None:
    if not key.digest or not (result := open_result(call, key)):
        return None
    try:
        call.progress.reason = objection(call, key, result)
        if call.options.outputs and not call.progress.reason:
            plan_for(Outputs(call), result)
    except Refused as refusal:
        call.progress.reason = str(refusal)
    finally:
        os.close(result.fd)
    if call.progress.reason:
        return None
    where = "" if result.worktree == call.site.root else f" in {result.worktree}"
    age = show_duration(time.time() - result.stored)
    return "reuse", f"it {result.outcome.verdict} {age} ago{where}"


def _join(call: Call, key: Key, flight: Flight | None) -> tuple[str, str] | None:
    header = flight.header() if flight and not (flight.has(CANCEL) or flight.has(ENDED)) else None
    if header and not call.options.port and (header.private or header.stamp != key.stamp):
        header = None
    if not header and (elsewhere := flying_elsewhere(call, key)):
        header = elsewhere[1]
    if not header or call.unshared or why_streams_differ(call, header):
        return None
    age = show_duration(time.time() - header.started)
    return "join", f"its flight started {age} ago, by pid {header.pid} in {header.worktree}"


def _run(call: Call, key: Key, flight: Flight | None) -> tuple[str, str]:
    reason = Comparison(call, key).why_it_runs()
    if not call.options.reuse and not call.unshared:
        reason += ", and reuse is off"
    theirs = flight and key.call and read_manifest(flight.file(MANIFEST))
    if theirs and theirs.request and (found := touches(theirs, manifest_of(key))):
        reason = f"since its flight began, {summary(found)}"
    obstacle = _obstacle(call)
    return ("wait", f"for {obstacle}; then it would run: {reason}") if obstacle else ("run", reason)


def _obstacle(call: Call) -> str:
    site, queue = call.site, QueueAtRest(call.site)
    me = admission.measured(site, ticket_to_run(call), call.task.name)
    found = order.obstacle(me, queue, set())
    if not found and me.family:
        found = admission.obstacle(me, queue, set(), call.options.slots, site.config.memory)
    return cause(found) if found else ""


def _differences(old: Manifest, new: Manifest, by_content: bool) -> list[Difference]:
    found = (changed_files if by_content else touched_files)(old, new)
    files = [Difference("file", path, change) for path, change in found.items()]
    named = {difference.name for difference in files}
    return [
        *_compare("call", old.request, new.request),
        *files,
        *(d for d in _compare("toolchain", old.toolchain, new.toolchain) if d.name not in named),
        *_compare("variable", old.variables, new.variables),
    ]


def _compare(kind: str, old: dict[str, str], new: dict[str, str]) -> list[Difference]:
    found = []
    for name in sorted({name for name, _ in old.items() ^ new.items()}):
        change = "added" if name not in old else "removed" if name not in new else "changed"
        values = (side.get(name, "#") for side in (old, new))
        was, now = (None if value.startswith("#") else value for value in values)
        found.append(Difference(kind, name, change, was, now))
    return found
