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
from single_flight.keys.manifest import differences, read_manifest
from single_flight.keys.programs import Places
from single_flight.keys.reader import KeyReader
from single_flight.keys.sources import FILE, GIT
from single_flight.model.call import Call, Function
from single_flight.model.key import Key
from single_flight.model.miss import Miss
from single_flight.model.outcome import Outcome
from single_flight.system import files
from single_flight.system.startup import started_with
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_REMEMBERED = 5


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
            {GIT, FILE} & {source for source, name, _ in outcome.reads if name != VARIABLES}
        ),
        assumed=assumed,
    )
    state.remove(last.manifest)  # ext4 writes a file out at once if it replaces another.
    with contextlib.suppress(OSError):
        files.replace(f"{flight}.{MANIFEST}", last.manifest)
        state.save(f"{folder}/last", last._asdict())


def read_last(workspace: Workspace, name: str) -> Last | None:
    records = (state.load(f"{folder}/last") for folder in workspace.task_folders(name))
    return max((Last(**r) for r in records if r), key=lambda last: last.ended, default=None)


class Comparison:
    """A call beside its task's last flight."""

    def __init__(self, call: Call, workspace: Workspace, keys: KeyReader) -> None:
        self._keys = keys
        self._last = last = read_last(workspace, call.task.name)
        might_share = (
            last and keys.key.identity and (call.options.reuse or call.arrived < last.ended)
        )
        self._old = read_manifest(last.manifest) if last and might_share else None
        self.sources = last.sources if last else ()

    def why_it_runs(self, miss: Miss) -> Miss:
        """A store that has nothing for a call cannot say what differs, and the last flight can."""
        last, old, key = self._last, self._old, self._keys.key
        if miss.code not in ("no result", "inputs"):
            return miss
        if not last or not last.identity or not old:
            return Miss("no result")
        changes = differences(old, self._keys.survey().manifest())
        if not last.assumed:  # It was traced, so most of the files may not matter.
            changes = [
                c for c in changes if c.kind in ("call", "variable") or c.name in key.toolchain
            ]
        return Miss.of(changes) or (
            Miss("unstored", [last.unstored]) if last.unstored else Miss("evicted")
        )

    def varied(self) -> list[list[str]]:
        """For each recent flight, the variables that kept the one before from answering it."""
        key, old = self._keys.key, self._old
        alike = old and old.request == key.request
        pairs = old.variables.items() ^ key.variables.items() if old and alike else ()
        newest = sorted({name for name, _ in pairs})
        return [*self._last.varied, newest][-_REMEMBERED:] if self._last else []
