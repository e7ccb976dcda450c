"""Each task's last flight in a worktree, kept in order to say why the next call must run."""

import contextlib
import os
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from single_flight import state
from single_flight.flights.flight import MANIFEST
from single_flight.keys.gitstate import VARIABLES
from single_flight.keys.key import Key
from single_flight.keys.manifest import differences, manifest_of, read_manifest, summary
from single_flight.model import Call, Function
from single_flight.site import Site
from single_flight.system import files
from single_flight.system.startup import started_with
lazy from single_flight.flights.keeper import Landing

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
    set_by_host: list[str]  # Variables that its makefile, program or package manager set.


class Last(NamedTuple):
    task: str
    ended: float
    verdict: str
    digest: str  # Empty if the task has no `reuse`.
    stored: bool
    unstored: str
    manifest: str  # The path of its key's manifest.
    flight: str = ""
    varied: list[list[str]] = []  # noqa: RUF012 (for each recent flight, see `Comparison.varied`)
    sources: Sequence[str] = ()  # Of what it read beyond its key.


def note_start(call: Call) -> None:
    task, is_function = call.task, isinstance(call.work, Function)
    outline = Outline(
        task=task.name,
        started=time.time(),
        folder=call.folder,
        declared_in=task.folder,
        files=list(task.files),
        options=call.options._replace(key=call.options.key and "#")._asdict(),
        python=sys.prefix if is_function else "",
        set_by_host=_set_by_host(call),
    )
    any(state.save(f"{f}/outline", outline._asdict()) for f in call.site.task_folders(task.name))


def _set_by_host(call: Call) -> list[str]:
    """A function's host is this process, and that of a command in a file is our parent."""
    in_parent = call.task.files and not isinstance(call.work, Function)
    parent, given = started_with(os.getppid() if in_parent else os.getpid())
    while "npm_lifecycle_event" in given:  # Go up to the package manager that runs this script.
        parent, given = started_with(parent)
    return sorted({name for name, _ in given.items() ^ call.env.items()}) if given else []


def read_outlines(site: Site) -> dict[str, Outline]:
    """The outline of each task that has had a flight in the worktree."""
    paths = (f"{f}/tasks/{task}/outline" for f in site.own for task in state.names(f"{f}/tasks"))
    found = [Outline(**record) for record in map(state.load, paths) if record]
    return {outline.task: outline for outline in sorted(found, key=lambda each: each.started)}


def remember(call: Call, key: Key, landing: Landing, stored: bool, varied: list[list[str]]) -> None:
    folder = os.path.dirname(os.path.dirname(landing.flight.path))
    outcome = landing.outcome
    last = Last(
        task=call.task.name,
        ended=time.time(),
        verdict=outcome.verdict,
        digest=key.digest,
        stored=stored,
        unstored=outcome.why or outcome.why_unstored,
        manifest=f"{folder}/last.{MANIFEST}",
        flight=landing.flight.id,
        varied=varied,
        sources=sorted({source for source, name, _ in outcome.reads if name != VARIABLES}),
    )
    state.remove(last.manifest)  # ext4 writes a file out at once if it replaces another.
    with contextlib.suppress(OSError):
        files.replace(landing.flight.file(MANIFEST), last.manifest)
        state.save(f"{folder}/last", last._asdict())


def read_last(site: Site, name: str) -> Last | None:
    records = (state.load(f"{folder}/last") for folder in site.task_folders(name))
    return max((Last(**r) for r in records if r), key=lambda last: last.ended, default=None)


class Comparison:
    """A call beside its task's last flight."""

    def __init__(self, call: Call, key: Key) -> None:
        self._call = call
        self._key = key
        self._last = last = read_last(call.site, call.task.name)
        might_share = last and key.call and (key.digest or call.arrived < last.ended)
        self._old = read_manifest(last.manifest) if last and might_share else None

    def why_it_runs(self) -> str:
        call, key, last = self._call, self._key, self._last
        if call.unshared:
            return f"not shared, as {call.unshared}"
        if not key.digest:
            return "no flight to join"
        if call.fresh:
            return "a fresh run was asked for"
        if call.progress.reason:
            return call.progress.reason
        if not last or not last.digest or not self._old:
            return "no earlier result"
        if found := differences(self._old, manifest_of(key)):
            return summary(found)
        return f"last time, {last.unstored}" if last.unstored else "its result has left the store"

    def varied(self) -> list[list[str]]:
        """For each recent flight, the variables that kept the one before from answering it."""
        key, old = self._key, self._old
        alike = old and old.request == key.request
        pairs = old.variables.items() ^ key.variables.items() if old and alike else ()
        newest = sorted({name for name, _ in pairs})
        return [*self._last.varied, newest][-_REMEMBERED:] if self._last else []
