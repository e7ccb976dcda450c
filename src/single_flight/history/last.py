"""Each task's last flight in a worktree, kept in order to say why the next call must run."""

import contextlib
import os
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from single_flight.flights.flight import MANIFEST
from single_flight.keys.gitstate import VARIABLES
from single_flight.keys.launchers import listed
from single_flight.keys.programs import Places
from single_flight.keys.sources import FILE, GIT
from single_flight.model.call import Call, Function
from single_flight.model.key import Key, Read
from single_flight.model.outcome import Outcome
from single_flight.model.reads import Reads
from single_flight.system import files
from single_flight.system.startup import started_with
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

READS = "last.reads"  # The file of what the last flight's trace showed.


class Outline(NamedTuple):
    """The call that led the newest flight, less what may hold a secret: values and commands."""

    task: str
    started: float
    folder: str
    declared_in: str
    files: list[str]
    options: dict[str, Any]  # `key` only says whether there is one.
    python: str  # A function's interpreter, by its prefix. It is empty for a command.
    traceable: bool
    set_by_host: list[str]  # Variables that its makefile, program or package manager set.
    places: Sequence[Any]


class Last(NamedTuple):
    task: str
    ended: float
    verdict: str
    identity: str  # Empty if the task has no `reuse`.
    stored: bool
    unstored: str
    manifest: str  # The path of its key's manifest.
    flight: str
    varied: list[list[str]]  # For each recent flight, see `Comparison.varied`.
    sources: Sequence[str]  # Those of its reads that another worktree seldom matches.
    assumed: str  # Why its reads were assumed, if they were.


def note_start(call: Call, workspace: Workspace, places: Places) -> None:
    task, work = call.task, call.work
    outline = Outline(
        task=task.name,
        started=time.time(),
        folder=call.folder,
        declared_in=task.folder,
        files=list(task.files),
        options=call.options._replace(key=call.options.key and "#")._asdict(),
        python=sys.prefix if isinstance(work, Function) else "",
        traceable=not isinstance(work, Function) or work.traceable,
        set_by_host=_set_by_host(call),
        places=places,
    )
    any(state.save(f"{f}/outline", outline._asdict()) for f in workspace.task_folders(task.name))


def _set_by_host(call: Call) -> list[str]:
    """A function's host is this process, and that of a command in a file is our parent."""
    in_parent = call.task.files and not isinstance(call.work, Function)
    parent, given = started_with(os.getppid() if in_parent else os.getpid())
    while given.keys() & listed("script_variables"):  # Go up to the script's package manager.
        parent, given = started_with(parent)
    return sorted({name for name, _ in given.items() ^ call.env.items()}) if given else []


def read_outlines(workspace: Workspace) -> dict[str, Outline]:
    """The outline of each task that has had a flight in the worktree."""
    paths = (
        f"{f}/tasks/{task}/outline" for f in workspace.own for task in state.names(f"{f}/tasks")
    )
    found = [Outline(**record) for record in map(state.load, paths) if record]
    return {outline.task: outline for outline in sorted(found, key=lambda each: each.started)}


def remember(
    call: Call,
    key: Key,
    flight: str,
    outcome: Outcome,
    stored: bool,
    varied: list[list[str]],
    assumed: str,
    learned: Sequence[Read],
) -> None:
    """`flight` is the path that its files start with."""
    folder = os.path.dirname(os.path.dirname(flight))
    last = Last(
        task=call.task.name,
        ended=time.time(),
        verdict=outcome.verdict,
        identity=key.identity if call.options.reuse else "",
        stored=stored,
        unstored=outcome.why or outcome.why_unstored,
        manifest=f"{folder}/last.{MANIFEST}",
        flight=os.path.basename(flight),
        varied=varied,
        sources=sorted(
            {read.source for read in Reads(outcome.reads).only(GIT, FILE) if read.name != VARIABLES}
        ),
        assumed=assumed,
    )
    state.remove(last.manifest)  # ext4 writes a file out at once if it replaces another.
    with contextlib.suppress(OSError):
        files.replace(f"{flight}.{MANIFEST}", last.manifest)
        if learned:
            state.save(f"{folder}/{READS}", {"flight": last.flight, "runs": Reads.of(learned).runs})
        state.save(f"{folder}/last", last._asdict())


def read_last(workspace: Workspace, name: str) -> Last | None:
    records = (state.load(f"{folder}/last") for folder in workspace.task_folders(name))
    return max((Last(**r) for r in records if r), key=lambda last: last.ended, default=None)


def learned_reads(last: Last) -> list[Read]:
    record = state.load(f"{os.path.dirname(last.manifest)}/{READS}")
    return [*Reads(record.get("runs", ()))] if record and record["flight"] == last.flight else []
