"""A task's scratch: the ignored paths that each of its last flights wrote to.

Without a trace, nothing shows who wrote a file. A watcher rewrites its output after each edit, just
when a task is likely to run. So a path becomes scratch only in a flight that began with the
worktree exactly as the flight before had left it, when nothing would have woken a watcher.
"""

import re
from collections.abc import Mapping

from single_flight.tree.listing import Listing, ignored_top
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_DATABASE = r"\.(db|sqlite3?|duckdb)\Z"


class Scratch:
    """Changes are paths, each with whether it was `added`, `removed` or `changed`."""

    def __init__(self, workspace: Workspace, task: str) -> None:
        self._files = [f"{folder}/scratch" for folder in workspace.task_folders(task)]
        record = next(filter(None, map(state.load, self._files)), {})
        self._proven = set(record.get("proven", ()))
        self._written = set(record.get("written", ()))
        self._left = record.get("left")

    def learn(self, marks: Mapping[str, set[str]], began: str, left: str) -> None:
        """Note what a flight wrote, and the digests of all stamps at its start and at its end."""
        written = {mark for each in marks.values() for mark in each}
        if written or self._written:
            self._proven = written & (self._written if began == self._left else self._proven)
            record = {"proven": sorted(self._proven), "written": sorted(written), "left": left}
            any(state.save(file, record) for file in self._files)

    def among(self, marks: Mapping[str, set[str]]) -> set[str]:
        return {path for path, each in marks.items() if each & self._proven}


def marks_of(changes: Mapping[str, str], *listings: Listing) -> dict[str, set[str]]:
    """What each change to an ignored file shows of the task: it writes it, or new names there."""
    tops = [ignored_top(listing) for listing in listings]
    found = {}
    for path, how in changes.items():
        if top := next(filter(None, (top_of(path) for top_of in tops)), ""):
            found[path] = {path, f"{top}/"} if how != "changed" and top != path else {path}
    return found


def may_be_state(path: str, marks: set[str]) -> bool:
    """Whether a scratch file's removal may be a reset by the user, and not the task's cleaning."""
    return marks == {path} or bool(re.search(_DATABASE, path))
