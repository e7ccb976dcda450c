"""Bounds the state that is not a stored result. To lose any of it costs time, never a verdict."""

import contextlib
import os
import time
from collections.abc import Iterable

from single_flight import state
from single_flight.flights.flight import MANIFEST
from single_flight.options import HOUR
from single_flight.results.eviction import trim
from single_flight.results.logs import expire_logs
from single_flight.results.state_removal import StateRemover, children
from single_flight.site import Site
from single_flight.worktree import STATE

_WEEK = 7 * 24 * HOUR
_MONTH = 30 * 24 * HOUR
_MOST_TASKS = 500
_CACHES = ("index", "memos", "scans")


def tidy(site: Site) -> None:
    """Follows each flight. What looks further than this worktree is done once an hour."""
    remover = StateRemover(site)
    for folder in site.own:
        tasks = children(f"{folder}/tasks")
        trim(_manifests(tasks), room_for=8)
        for kind in _CACHES:
            paths = children(f"{folder}/{kind}")
            trim([path for path in paths if "." not in os.path.basename(path)], room_for=32)
        if len(tasks) > _MOST_TASKS:
            for task in sorted(tasks, key=_age)[_MOST_TASKS * 9 // 10 :]:
                remover.task(task)
    if site.cache:
        expire_logs(site.cache)
    if site.local and _is_due(f"{site.local}/tidied"):
        _remove_unused(remover, site.local, _MONTH)
        for folder in _copied_folders(site):
            _remove_unused(remover, folder, _WEEK)
    if site.cache and _is_due(f"{site.cache}/tidied"):
        _tidy_cache(remover, site.cache)


def free(site: Site) -> int:
    """Remove all that is not in use, but for this worktree's small records. Returns its size."""
    remover = StateRemover(site)
    for folder in site.own:
        tasks = children(f"{folder}/tasks")
        for task in tasks:
            remover.leftovers(task)
        remover.files(_manifests(tasks))
        for kind in _CACHES:
            remover.files(children(f"{folder}/{kind}"))
    others = _copied_folders(site)
    if site.cache:
        remover.files(children(f"{site.cache}/logs"))
        others += children(f"{site.cache}/worktrees")
    for folder in set(others) - set(site.own):
        _remove_unused(remover, folder, 0)
    return remover.freed


def _tidy_cache(remover: StateRemover, cache: str) -> None:
    # A worktree that is deleted cannot be told from one that this sandbox does not see.
    for corner in children(f"{cache}/worktrees"):
        _remove_unused(remover, corner, _WEEK)
    for repository in children(f"{cache}/repositories"):
        remover.files(_older(children(f"{repository}/usage"), _MONTH))
    remover.files(_older(children(f"{cache}/flying"), _WEEK))
    # Drafts are left by writers that were killed, and `last-` files are the logs of 0.2.0.
    names = (n for n in state.names(f"{cache}/results") if n.endswith(".draft") or "last-" in n)
    remover.files(_older((f"{cache}/results/{name}" for name in names), HOUR))


def _remove_unused(remover: StateRemover, folder: str, seconds: float) -> None:
    """Clear one worktree's state folder of what has not changed for so long."""
    for task in children(f"{folder}/tasks"):
        if _age(task) >= seconds:
            remover.task(task)
        else:
            remover.leftovers(task)
    for kind in (*_CACHES, "locks", "results"):
        remover.files(_older(children(f"{folder}/{kind}"), seconds))
    for repository in children(f"{folder}/repositories"):
        remover.files(_older(children(f"{repository}/usage"), _MONTH))
    for empty in (*children(folder), folder):
        with contextlib.suppress(OSError):
            if os.path.basename(empty) != "queue":
                os.rmdir(empty)


def _copied_folders(site: Site) -> list[str]:
    """State that came along when the worktree was copied, or moved to another disk."""
    found = children(os.path.join(site.root, STATE)) if site.local else []
    ours = site.local and os.path.normpath(site.local)
    return [path for path in found if os.path.normpath(path) != ours]


def _manifests(tasks: list[str]) -> list[str]:
    return [f"{task}/last.{MANIFEST}" for task in tasks if not os.path.islink(task)]


def _is_due(marker: str) -> bool:
    return not (os.path.exists(marker) and _age(marker) < HOUR) and state.write(marker, [])


def _older(paths: Iterable[str], seconds: float) -> list[str]:
    return [path for path in paths if _age(path) >= seconds]


def _age(path: str) -> float:
    try:
        return abs(time.time() - os.lstat(path).st_mtime)
    except OSError:
        return 0
