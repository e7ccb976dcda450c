"""Records what a host's own process does to files, since no tracer can follow that process.

Python cannot remove an audit hook, so this one stays until the process ends.
"""

import contextlib
import contextvars
import functools
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

lazy from single_flight.flights.inprocess.events import accesses_of
lazy from single_flight.locks import lineage
lazy from single_flight.model.sources import Access

LIMIT = 50_000  # Entries in one record.
_FILES = "listdir scandir remove rmdir mkdir rename link symlink truncate chmod utime"
_EVENTS = frozenset(
    {"open", "sqlite3.connect", "socket.connect", "socket.sendto", "_posixsubprocess.fork_exec"}
    | {f"os.{name}" for name in f"{_FILES} system posix_spawn exec fork forkpty".split()}
)

# The first time of each kind of access to each path, and whether the path existed then.
type Record = dict[tuple[Any, str], tuple[int, bool]]

_process: Record = {}  # What any later flight may depend on.
_flights: dict[str, Record] = {}
is_own_work = contextvars.ContextVar("is_own_work", default=False)


@functools.cache
def start() -> None:
    if sys.platform == "linux":
        sys.addaudithook(_hook)
    else:
        _add(_process, "gap", "a function's own process is watched only on Linux")


@contextlib.contextmanager
def recording(ticket: str) -> Iterator[list[Access]]:
    """The list is filled when the block ends. It begins with what the process had read before."""
    start()
    accesses: list[Access] = []
    record = _flights[ticket] = _process.copy()
    try:
        yield accesses
    finally:
        del _flights[ticket]
        accesses += (Access(*what, *when) for what, when in record.copy().items())


def note_nested_call() -> None:
    """A call that is reused or joined reads nothing here, yet its caller depends on it."""
    for ticket in lineage.inside() if _flights else ():
        if (record := _flights.get(ticket)) is not None:
            _add(record, "gap", "a call inside it")


def _hook(event: str, args: tuple[Any, ...]) -> None:
    if event not in _EVENTS or is_own_work.get():
        return
    with is_own_work.set(True):
        try:
            caller = sys._getframe(1)
            if not caller.f_globals.get("__name__", "").startswith("single_flight."):
                for kind, path in accesses_of(event, args, caller):
                    _note(kind, path)
        except Exception as error:  # It would otherwise be raised in the host's code.
            _note("gap", f"{event} could not be recorded ({type(error).__name__})")


def _note(kind: str, path: str) -> None:
    if kind in ("read", "list", "server"):  # Any thread may keep these for any flight.
        for record in (_process, *_flights.values()):
            _add(record, "gap" if kind == "server" else kind, path)
    elif _flights:
        inside = lineage.inside()
        for ticket, record in _flights.copy().items():
            if ticket in inside and kind != "process":
                _add(record, kind, path)
            elif not lineage.own():  # It may be a pool's older thread, working for the flight.
                _add(record, "gap", "a thread that it did not start wrote a file or ran a program")


def _add(record: Record, kind: str, path: str) -> None:
    if len(record) >= LIMIT:
        kind, path = "gap", f"its own process used more than {LIMIT:,} files"
    if (kind, path) not in record:
        record[kind, path] = time.time_ns(), kind == "gap" or os.path.exists(path)
