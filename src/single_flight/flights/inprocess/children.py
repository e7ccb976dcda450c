"""Python does not record which thread started what, and what a task starts belongs to the task."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from single_flight.flights.inprocess.patching import patched
from single_flight.locks import lineage
from single_flight.system import spawn

_BEFORE_ENV = 10  # The arguments of `Popen` that come before `env`.


@contextlib.contextmanager
def inside_ticket(id: str) -> Iterator[None]:
    """Run the block inside a ticket, with the threads and processes that it starts."""
    with (
        patched(threading.Thread, "start", _marking_threads),
        patched(subprocess.Popen, "__init__", _marking_processes),
        processes_in_jobs(),
        lineage.entered(id),
    ):
        yield


@contextlib.contextmanager
def processes_in_jobs() -> Iterator[None]:
    """On Windows, put each new process in the job of its flight."""
    with contextlib.ExitStack() as undo:
        if sys.platform == "win32":
            undo.enter_context(patched(sys.modules["_winapi"], "CreateProcess", spawn.in_jobs))
        yield


def _marking_threads(start: Callable[..., None]) -> Callable[..., None]:
    def start_inside(thread: threading.Thread) -> None:
        lineage.pass_on(thread)
        start(thread)

    return start_inside


def _marking_processes(start: Callable[..., None]) -> Callable[..., None]:
    def start_inside(process: object, *args: Any, **keywords: Any) -> None:
        if lineage.any_open() and len(args) <= _BEFORE_ENV:
            env = os.environ if keywords.get("env") is None else keywords["env"]
            keywords["env"] = {**env, lineage.VARIABLE: " ".join(lineage.inside())}
        start(process, *args, **keywords)

    return start_inside
