"""Puts the processes that a function starts under its flight's tracer."""

import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from single_flight.flights.inprocess import audit
from single_flight.flights.inprocess.patching import patched
from single_flight.keys import loaded
from single_flight.locks import lineage
from single_flight.model.call import Function, Task
from single_flight.model.outcome import Outcome
from single_flight.model.sources import Access, Tracer

_tracers: dict[str, Tracer] = {}


def run_traced(function: Function, task: Task, ticket: str, tracer: Tracer) -> Outcome:
    _watch_forks()
    _tracers[ticket] = tracer
    try:
        with (
            patched(subprocess.Popen, "_execute_child", _forking),
            audit.recording(ticket) as accesses,
        ):
            outcome = function.run()
    finally:
        _tracers.pop(ticket, None)
    accesses += (Access("read", *each) for each in loaded.load_times(task).items())
    try:
        tracer.note(accesses)
    except Exception as error:  # Its record is incomplete, so nobody else may rely on it.
        return outcome._replace(private=f"its tracer raised {type(error).__name__}")
    return outcome


def _current_tracer() -> Tracer | None:
    """A process can have only one tracer, so it gets that of the innermost flight."""
    if not _tracers or audit.is_own_work.get():
        return None
    return next(filter(None, map(_tracers.get, reversed(lineage.inside()))), None)


@functools.cache
def _watch_forks() -> None:
    """This cannot be undone, but unlike a patch it also sees `from os import fork`."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_enter)


def _enter() -> None:
    tracer = _current_tracer()
    _tracers.clear()  # The tracer follows this child's own children by itself.
    if tracer:
        with contextlib.suppress(Exception), audit.is_own_work.set(True):
            tracer.enter()


def _forking(execute: Callable[..., None]) -> Callable[..., None]:
    """`Popen` runs the fork handlers only if it has a `preexec_fn`."""

    def execute_traced(process: Any, args: Any, program: Any, preexec_fn: Any, *rest: Any) -> None:
        if preexec_fn is None and _current_tracer():
            preexec_fn = os.getpid  # Any function that does nothing will do.
        execute(process, args, program, preexec_fn, *rest)

    return execute_traced
