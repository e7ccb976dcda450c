"""The digests of programs and scripts, which may hold their worktree's path."""

import contextlib
import os

from single_flight.model.key import Memo
from single_flight.system.paths import within
from single_flight.tree.memo import memoize
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.tree.content import file_digest

_SMALL = 1 << 16


def program_digest(workspace: Workspace, path: str) -> str:
    inside = within(os.path.realpath(path), workspace.root)
    with contextlib.suppress(OSError):
        if inside and os.stat(path).st_size > _SMALL:  # Equal in equal worktrees.
            return file_digest(path).hex()
        if workspace.is_portable and os.stat(path).st_size > _SMALL:

            def read(memo: Memo) -> str:
                return file_digest(path).hex() if memo.watch(path) else ""

            return memoize(workspace, ["program", os.path.realpath(path)], read)
    return cheap_digest(workspace, path)


def cheap_digest(workspace: Workspace, path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    if status.st_size <= _SMALL and len(data := state.read(path)) == status.st_size:
        return state.digest(os.fsencode(workspace.relative(os.fsdecode(data))))
    return state.digest([os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ino])


def portable_digest(workspace: Workspace, path: str) -> str:
    """A program's size and start, where a linker puts the digest of the whole."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > _SMALL:
            return state.digest([size, state.digest(file.read(_SMALL))])
    return cheap_digest(workspace, path)
