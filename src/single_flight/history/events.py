"""A repository's calls and flights, as lines of JSON: the format's version, then an `Event`."""

import contextlib
import json
import os
from typing import Any

from single_flight.hookspecs import hookimpl
from single_flight.model.events import Event
from single_flight.system import files
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

VERSION = 1  # A new field goes at the end of `Event`, with a default, and needs no new version.
LONGEST = 64 << 20  # Of each of the two files, the current one and the one before.

_BATCH = 1 << 16


def history_files(workspace: Workspace) -> list[str]:
    """The current file in each state folder. The one before it has `.1` added."""
    return [f"{folder}/repositories/{workspace.repository}/history" for folder in workspace.shared]


@hookimpl(tryfirst=True)  # An observer that raises keeps those after it from being called.
def single_flight_observe(event: Event, workspace: Workspace) -> None:
    line = line_of(event)
    for path in history_files(workspace):
        with contextlib.suppress(OSError):
            with open(state.create(path, os.O_APPEND), "ab", buffering=0) as file:
                file.write(line)
                size = file.tell()
            if size - len(line) < LONGEST <= size:  # Only one writer crosses the limit.
                files.replace(path, f"{path}.1")
            return


def line_of(event: Event) -> bytes:
    # The end of a flight's id is enough to tell it from the others.
    event = event._replace(flight=event.flight[-12:], reason=event.reason[:200])
    event = event._replace(miss=event.miss if len(str(event.miss)) <= 200 else None)
    fields = [round(field, 3) if isinstance(field, float) else field for field in event]
    # A line starts with its newline, so one that a full disk cut short spoils no other.
    return b"\n" + json.dumps([VERSION, *fields], separators=(",", ":")).encode()


def read_history(workspace: Workspace, since: float = 0) -> list[Event]:
    """The events that ended since a moment. Damaged lines and other versions' are skipped."""
    events: list[Event] = []
    for path in history_files(workspace):
        for part in (f"{path}.1", path):
            with contextlib.suppress(OSError), open(part, encoding="ascii", errors="replace") as f:
                while os.fstat(f.fileno()).st_mtime + 2 >= since and (lines := f.readlines(_BATCH)):
                    events += _events(_rows(lines))
    return [event for event in events if event.start + event.seconds >= since] if since else events


def _rows(lines: list[str]) -> list[Any]:
    """Parsing many lines as one array is several times faster than one by one."""
    try:
        return list(json.loads(f"[{','.join(lines)}]"))
    except ValueError:
        half = len(lines) // 2
        return _rows(lines[:half]) + _rows(lines[half:]) if half else []


def _events(rows: list[Any]) -> list[Event]:
    most = len(Event._fields) + 1
    least = most - len(Event._field_defaults)
    return [
        Event(*row[1:most])
        for row in rows
        if type(row) is list and len(row) >= least and row[0] == VERSION
    ]
