"""Whether a task can be traced here."""

import os
import re
import sys
import time

from single_flight import api
from single_flight_learn.syscalls import MACHINES

DENIED = "tracing is denied here"
voided_here: set[str] = set()  # Tasks that must run again untraced, even if no state can be saved.

_HOUR = 3600


def why_untraceable(workspace: api.Workspace, task: str) -> str:
    if sys.platform != "linux" or os.uname().machine not in MACHINES:
        return "only Linux on x86_64 and arm64 can trace"
    try:
        if b"\nTracerPid:\t0\n" not in (status := _status()):
            return "this process is traced already"
        if os.readlink("/proc/self") != str(os.getpid()):
            raise FileNotFoundError
    except OSError:
        return "this sandbox has no /proc of its own"
    paths = [*_records(workspace, task), *_records(workspace, _confinement(status))]
    for record in filter(None, map(api.load_record, paths)):
        if time.time() < record.get("until", 0):
            return str(record["why"])
    return "tracing has disturbed it" if task in voided_here else ""


def remember_void(workspace: api.Workspace, task: str, why: str, lasting: bool) -> None:
    _remember(workspace, task, why, 7 * 24 * _HOUR if lasting else _HOUR)


def remember_denial(workspace: api.Workspace) -> None:
    """Only a fork can ask safely, so the answer is kept for callers who are confined alike."""
    if b"\nTracerPid:\t0\n" in (status := _status()):
        _remember(workspace, _confinement(status), DENIED, _HOUR)


def _status() -> bytes:
    with open("/proc/self/status", "rb") as file:
        return file.read()


def _confinement(status: bytes) -> str:
    return str(re.findall(rb"\n(?:Uid|CapEff|NoNewPrivs|Seccomp).*", status))


def _remember(workspace: api.Workspace, subject: str, why: str, seconds: int) -> None:
    record = {"until": time.time() + seconds, "why": why}
    any(api.save_record(path, record) for path in _records(workspace, subject))


def _records(workspace: api.Workspace, subject: str) -> list[str]:
    name = f"repositories/{workspace.repository}/usage/untraced-{api.digest(subject)}"
    return [f"{folder}/{name}" for folder in workspace.shared]
