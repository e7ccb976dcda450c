"""What a task's words show that it reads, where watching git and the worktree would not."""

import os
import re
from typing import NamedTuple

from single_flight.keys.launchers import declared, listed, table
from single_flight.keys.programs import Programs, words_of
from single_flight.keys.reader import KeyReader
from single_flight.system.paths import ancestors, within
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_LONGEST_SCRIPT = 1 << 18


class Hints(NamedTuple):
    asks_git: bool
    caches: list[str]  # Files of a tool's own cache that decide what it does.
    unseen_cache: bool
    reads_reports: bool
    writes_reports: bool
    names_report: bool  # An argument names a report or a log.
    folders: list[str]  # From the call's up to its worktree, where tools look for settings.


def hints_of(keys: KeyReader, workspace: Workspace) -> Hints:
    call = keys.call
    given = [call.env.get(name, "") for name in listed("argument_variables")]
    words = " ".join([*words_of(call.arguments), *given])
    scripts = [path for path in keys.places().programs.values() if within(path, call.root)]
    folders = [up for up in ancestors(call.folder) if within(up, call.root)] or [call.root]
    code = "\n".join([words, *map(_text, [*call.task.files, *scripts])])
    settings = "\n".join(_text(f"{f}/{name}") for f in folders for name in listed("settings_files"))
    # Settings describe many tasks. Only what a tool adds to each call of it applies to this one.
    added = (
        found[0] for part in declared("added_options") for found in re.finditer(part, settings)
    )
    text = f"{code}\n{settings if _shows('runs_settings', words) else ' '.join(added)}"
    caches = [path for flag, path in table("caches").items() if re.search(flag, text)]
    return Hints(
        asks_git=_shows("asks_git", words) or _shows("code_asks_git", code),
        caches=[f"{folder}/{path}" for folder in folders for path in caches],
        unseen_cache=_shows("unseen_cache", words),
        reads_reports=_shows("reads_reports", text),
        writes_reports=_shows("writes_reports", text),
        names_report=bool(Programs(call, workspace, "").logs()),
        folders=folders,
    )


def _shows(field: str, text: str) -> bool:
    return any(re.search(pattern, text) for pattern in declared(field))


def _text(path: str) -> str:
    small = os.path.isfile(path) and os.path.getsize(path) <= _LONGEST_SCRIPT
    return os.fsdecode(state.read(path)) if small else ""
