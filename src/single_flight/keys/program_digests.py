"""The digests of programs and scripts, which may hold their worktree's path."""

import contextlib
import os

from single_flight.system.paths import within
from single_flight.tree.content import file_digest
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_SMALL = 1 << 16


def program_digest(workspace: Workspace, path: str) -> str:
    inside = within(os.path.realpath(path), workspace.root)
    with contextlib.suppress(OSError):
        if inside and os.stat(path).st_size > _SMALL:  # Equal in equal worktrees.
            return file_digest(path).hex()
    return cheap_digest(workspace, path)


def cheap_digest(workspace: Workspace, path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    if status.st_size <= _SMALL and len(data := state.read(path)) == status.st_size:
        return state.digest(os.fsencode(workspace.relative(os.fsdecode(data))))
    return state.digest([os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ino])
