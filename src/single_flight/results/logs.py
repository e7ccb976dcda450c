"""The output of flights that were not stored. It may hold secrets, so it is kept only briefly."""

import contextlib
import os
import time

from single_flight import state

KEPT_FOR = 3600
_ROOM = 256 << 20


def log_path(cache: str, root: str, task: str) -> str:
    return f"{cache}/logs/{state.digest([root, task])}"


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
