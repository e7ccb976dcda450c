"""The output of flights that were not stored. It may hold secrets, so it is kept only briefly.

A log that outgrows an eighth of the disk's free space is emptied: the leader still gets all the
output, and other callers run in turn.
"""

import contextlib
import os
import time
from collections.abc import Iterable

from single_flight.model.result import Result
from single_flight.results.file import write_result
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

LONGEST_LOG = 128 << 20
KEPT_FOR = 3600
_ROOM = 256 << 20


def log_path(cache: str, root: str, task: str) -> str:
    return f"{cache}/logs/{state.digest([root, task])}"


def keep_log(workspace: Workspace, task: str, result: Result, log: Iterable[bytes]) -> None:
    """Only the cache will do: the worktree holds no output unless it must."""
    if workspace.cache:
        state.remove(path := log_path(workspace.cache, workspace.root, task))
        with contextlib.suppress(OSError):
            if result.log_size <= min(LONGEST_LOG, workspace.config.store_size):
                write_result(path, result, log)


def expire_logs(cache: str) -> None:
    """Delete the old logs of every project, and the oldest of the rest if they are too large."""
    found = []
    for name in state.names(f"{cache}/logs"):
        with contextlib.suppress(OSError):
            status = os.stat(f"{cache}/logs/{name}")
            found.append((abs(time.time() - status.st_mtime), status.st_size, name))
    room = _ROOM
    for age, size, name in sorted(found):
        room -= size
        if age > KEPT_FOR or room < 0:
            state.remove(f"{cache}/logs/{name}")
