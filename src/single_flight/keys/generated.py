"""Files that a call's own job wrote just before it, as a pre-task or a generator does.

Stamps cannot tell the same bytes written again from an edit that was undone, which a flight may
have read. So a file passes for regenerated only if the leader's job wrote it, and then the
joiner's job wrote the same bytes.
"""

import contextlib
import os
import time
from collections.abc import Iterable

from single_flight.keys.launchers import listed, program_family
from single_flight.keys.reader import KeyReader
from single_flight.system.startup import began, command_line, started_with

_OLDEST_JOB = 30 * 10**9  # An older script or make may have seen many other edits.
_MOST_FILES = 2000
_RUNNERS = ("sh", "bash", "dash", "zsh", "make", "gmake", "just")


def generated(keys: KeyReader, names: Iterable[str]) -> dict[str, str]:
    """The digest of each of these files that was written since the call's job began."""
    found, since = [], 0
    for name in names:
        since = since or _job_began()
        with contextlib.suppress(OSError):
            status = os.stat(os.path.join(keys.call.root, name))
            if status.st_mtime_ns >= since:
                found.append(name)
    return {name: keys.inputs.digest_of(name) for name in found if len(found) <= _MOST_FILES}


def _job_began() -> int:
    """When our process began, or the script, make or package manager that is running it."""
    pid, since = os.getpid(), began()
    while True:
        pid, variables = started_with(pid)
        program, *words = command_line(pid) or [""]
        runs_us = program_family(program) in _RUNNERS and ("make" in program or _is_script(words))
        if not runs_us and variables.keys().isdisjoint(listed("script_variables")):
            break
        if not pid or (start := began(pid)) < time.time_ns() - _OLDEST_JOB:
            break
        since = start
    return since - 20_000_000  # Starts and stamps each move in ticks.


def _is_script(words: list[str]) -> bool:
    return any(not word.startswith("-") for word in words)
