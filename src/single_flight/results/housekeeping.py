"""Bounds the state that is not a stored result. To lose any of it costs time, never a verdict.

A worktree keeps the records of its 500 latest tasks, the file lists of at least 8, and at least 32
indexes of files. What is unused goes after a month, or a week in the cache's folder for a worktree.
"""

import contextlib
import os
import time
from collections.abc import Iterable

from single_flight.flights.flight import MANIFEST
from single_flight.model.options import HOUR
from single_flight.results.eviction import remove_stored, stored_files, trim
from single_flight.results.logs import expire_logs
from single_flight.results.state_removal import StateRemover, children
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
from single_flight.workspace.worktree import STATE

_WEEK = 7 * 24 * HOUR
_MONTH = 30 * 24 * HOUR
_MOST_TASKS = 500
_CACHES = ("index", "memos", "scans")


def tidy(workspace: Workspace) -> None:
    """Follows each flight. What looks further than this worktree is done once an hour."""
    remover = StateRemover(workspace)
    for folder in workspace.own:
        tasks = children(f"{folder}/tasks")
        trim(_manifests(tasks), room_for=8)
        for kind in _CACHES:
            paths = children(f"{folder}/{kind}")
            trim([path for path in paths if "." not in os.path.basename(path)], room_for=32)
        if len(tasks) > _MOST_TASKS:
            for task in sorted(tasks, key=_age)[_MOST_TASKS * 9 // 10 :]:
                remover.task(task)
    if workspace.cache:
        expire_logs(workspace.cache)
    if workspace.local and _is_due(f"{workspace.local}/tidied"):
        _remove_unused(remover, workspace.local, _MONTH)
        for folder in _copied_folders(workspace):
            _remove_unused(remover, folder, _WEEK)
    if workspace.cache and _is_due(f"{workspace.cache}/tidied"):
        _tidy_cache(remover, workspace.cache)


def free(workspace: Workspace) -> int:
    """Remove all that is not in use, but for this worktree's small records. Returns its size."""
    remover = StateRemover(workspace)
    for folder in workspace.own:
        tasks = children(f"{folder}/tasks")
        for task in tasks:
            remover.leftovers(task)
        remover.files(_manifests(tasks))
        for kind in _CACHES:
            remover.files(children(f"{folder}/{kind}"))
    others = _copied_folders(workspace)
    if workspace.cache:
        remover.files(children(f"{workspace.cache}/logs"))
        others += children(f"{workspace.cache}/worktrees")
    for folder in set(others) - set(workspace.own):
        _remove_unused(remover, folder, 0)
    return remover.freed


def _tidy_cache(remover: StateRemover, cache: str) -> None:
    # A worktree that is deleted cannot be told from one that this sandbox does not see.
    for corner in children(f"{cache}/worktrees"):
        _remove_unused(remover, corner, _WEEK)
    for repository in children(f"{cache}/repositories"):
        remover.files(_older(children(f"{repository}/usage"), _MONTH))
    remover.files(_older(children(f"{cache}/flying"), _WEEK))
    remover.files(_older(children(f"{cache}/functions"), _MONTH))
    # Drafts are left by writers that were killed, and `last-` files are the logs of 0.2.0.
    remover.files(
        _older((p for p in stored_files(cache) if p.endswith(".draft") or "/last-" in p), HOUR)
    )


def _remove_unused(remover: StateRemover, folder: str, seconds: float) -> None:
    """Clear one worktree's state folder of what has not changed for so long."""
    for task in children(f"{folder}/tasks"):
        if _age(task) >= seconds:
            remover.task(task)
        else:
            remover.leftovers(task)
    for kind in (*_CACHES, "locks"):
        remover.files(_older(children(f"{folder}/{kind}"), seconds))
    for path in _older(stored_files(folder), seconds):
        remove_stored(path)
    for repository in children(f"{folder}/repositories"):
        remover.files(_older(children(f"{repository}/usage"), _MONTH))
    for empty in (*children(folder), folder):
        with contextlib.suppress(OSError):
            if os.path.basename(empty) != "queue":
                os.rmdir(empty)


def _copied_folders(workspace: Workspace) -> list[str]:
    """State that came along when the worktree was copied, or moved to another disk."""
    found = children(os.path.join(workspace.root, STATE)) if workspace.local else []
    ours = workspace.local and os.path.normpath(workspace.local)
    return [path for path in found if os.path.normpath(path) != ours]


def _manifests(tasks: list[str]) -> list[str]:
    return [
        f"{task}/{name}"
        for task in tasks
        if not os.path.islink(task)
        for name in (f"last.{MANIFEST}", "last.reads")
    ]


def _is_due(marker: str) -> bool:
    return not (os.path.exists(marker) and _age(marker) < HOUR) and state.write(marker, [])


def _older(paths: Iterable[str], seconds: float) -> list[str]:
    return [path for path in paths if _age(path) >= seconds]


def _age(path: str) -> float:
    try:
        return abs(time.time() - os.lstat(path).st_mtime)
    except OSError:
        return 0
