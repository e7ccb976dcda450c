"""Whether a task can be traced here."""

import os
import sys
import time

from single_flight import api
from single_flight_learn.syscalls import MACHINES

_REMEMBERED = 7 * 86400


def why_untraceable(workspace: api.Workspace, task: str) -> str:
    if sys.platform != "linux" or os.uname().machine not in MACHINES:
        return "only Linux on x86_64 and arm64 can trace"
    try:
        with open("/proc/self/status", "rb") as file:
            if b"\nTracerPid:\t0\n" not in file.read():
                return "this process is traced already"
        if os.readlink("/proc/self") != str(os.getpid()):
            raise FileNotFoundError
    except OSError:
        return "this sandbox has no /proc of its own"
    for record in filter(None, map(api.load_record, _records(workspace, task))):
        if time.time() - record["at"] < _REMEMBERED:
            return str(record["why"])
    return ""


def remember_void(workspace: api.Workspace, task: str, why: str) -> None:
    any(
        api.save_record(path, {"at": time.time(), "why": why}) for path in _records(workspace, task)
    )


def _records(workspace: api.Workspace, task: str) -> list[str]:
    name = f"repositories/{workspace.repository}/usage/untraced-{api.digest(task)}"
    return [f"{folder}/{name}" for folder in workspace.shared]
