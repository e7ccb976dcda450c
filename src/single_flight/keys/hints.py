"""What a task's words show that it reads, where watching git and the worktree would not."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from single_flight.keys.launchers import declared, listed, table
from single_flight.workspace import state

_LONGEST_SCRIPT = 1 << 18


class Hints(NamedTuple):
    asks_git: bool
    caches: list[str]  # Files of a tool's own cache that decide what it does.
    unseen_cache: bool
    reads_reports: bool
    writes_reports: bool


def read_hints(words: str, scripts: Sequence[str], folders: Sequence[str]) -> Hints:
    """`folders` are those from the call's up to its worktree, where tools look for settings."""
    code = "\n".join([words, *map(_text, scripts)])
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
    )


def _shows(field: str, text: str) -> bool:
    return any(re.search(pattern, text) for pattern in declared(field))


def _text(path: str) -> str:
    small = os.path.isfile(path) and os.path.getsize(path) <= _LONGEST_SCRIPT
    return os.fsdecode(state.read(path)) if small else ""
