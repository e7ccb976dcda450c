"""Finds what is under an entry of `outputs`.

In a glob, `[id]` also matches that very name. A glob follows no links. It does search
`node_modules`, so a `!` entry for that folder makes a wide glob quicker.
"""

import contextlib
import math
import os
import stat
from collections.abc import Iterable

from single_flight.system import files
from single_flight.tree.patterns import Pattern, join, lineage, matcher
from single_flight.workspace import state
from single_flight.workspace.worktree import STATE, git_folders


def paths_under(root: str, pattern: Pattern) -> dict[str, os.stat_result]:
    """Only the entry itself may be a link to the folder that is meant."""
    matches, left_out = matcher([pattern._replace(unless=())]), matcher(pattern.unless)
    if any(map(left_out, lineage(pattern.path))):
        return {}
    found = {}
    # With each path goes how many levels below it a match may be, or 0 if it is a match.
    pending = [(pattern.path, _depth(pattern.glob))]
    while pending:
        path, depth = pending.pop()
        with contextlib.suppress(OSError):
            if not depth:
                found[path] = status = files.status(f"{root}/{path}", follow_symlinks=False)
                if not stat.S_ISDIR(status.st_mode) and path != pattern.path:
                    continue
            with os.scandir(f"{root}/{path}") as entries:
                for entry in entries:
                    below = join(path, entry.name)
                    if left_out(below) or (depth and entry.name in (".git", STATE)):
                        continue
                    if not depth or matches(below):
                        pending.append((below, 0))
                    elif depth > 1 and _is_searched(entry):
                        pending.append((below, depth - 1))
    return found


def build_state_beside(root: str, patterns: Iterable[Pattern]) -> dict[str, int]:
    """The signature of each file, in the folders above the outputs, that lists what is built."""
    folders = {folder for pattern in patterns for folder in lineage(pattern.path)}
    paths = (join(folder, name) for folder in folders for name in state.names(f"{root}/{folder}"))
    return {p: files.signature(f"{root}/{p}") for p in paths if p.endswith(".tsbuildinfo")}


def _depth(glob: str) -> float:
    return math.inf if "**" in glob else glob.count("/") + bool(glob)


def _is_searched(entry: os.DirEntry[str]) -> bool:
    """Another worktree inside this one has builds of its own."""
    if not entry.is_dir(follow_symlinks=False):
        return False
    nested = os.path.isfile(f"{entry.path}/.git")
    return not (nested and os.path.exists(f"{git_folders(entry.path)[0]}/commondir"))
