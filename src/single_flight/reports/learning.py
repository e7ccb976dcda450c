"""Whether reads are learned or assumed, and what has been learned."""

import contextlib
import os
import subprocess
import sys
from typing import NamedTuple

from single_flight.engine.context import Context, cause_of, open_context
from single_flight.engine.tracing import open_tracer
from single_flight.history.last import Last, learned_reads
from single_flight.model.call import Call, Command, Task
from single_flight.model.options import Options
from single_flight.workspace.folders import Workspace

_NOT_THE_PROJECTS = {"site-packages", "node_modules", ".venv", ".nox", ".tox", ".."}


class Learning(NamedTuple):
    learned: bool
    why_not: str


class LearnedPath(NamedTuple):
    path: str
    found: str  # Such as file, folder, listing or missing.


def learning_of(context: Context, last: Last | None) -> Learning:
    tracer = open_tracer(context)
    if isinstance(tracer, str):
        return Learning(False, tracer)
    tracer.close()
    why = f"last time, {last.assumed}" if last and last.assumed else ""
    return Learning(not why, why)


def learning_here(workspace: Workspace) -> Learning:
    """Only tracing a process tells, since a sandbox does not say what it denies."""
    argv = [sys.executable, "-ISc", ""]
    task = Task("single-flight doctor", Options(reuse=1), workspace.root)
    context = open_context(Call.of(task, Command(argv), argv), workspace, lambda _: None)
    tracer = open_tracer(context)
    if isinstance(tracer, str):
        return Learning(False, tracer)
    with contextlib.closing(tracer):
        try:
            subprocess.run(argv, preexec_fn=tracer.enter, stdin=subprocess.DEVNULL)
            trace = tracer.finish()
            why = trace.void or "; ".join(trace.gaps)
        except Exception as error:
            why = f"the tracer failed: {cause_of(error)}"
    return Learning(not why, why)


def learned_paths(last: Last | None) -> list[LearnedPath]:
    """The project's files come first, and what was looked for in vain comes last."""
    reads = learned_reads(last) if last else []
    paths = (LearnedPath(read.name, read.digest.partition(" ")[0] or "missing") for read in reads)
    return sorted(paths, key=lambda each: (_is_foreign(each.path), each.found == "missing", each))


def _is_foreign(path: str) -> bool:
    outside = os.path.isabs(path) or path[0] in "~^"
    return outside or not _NOT_THE_PROJECTS.isdisjoint(path.split("/"))
