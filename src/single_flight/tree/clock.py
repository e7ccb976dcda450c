"""Waits out the tick of a file's last write, within which another write would leave no trace."""

import contextlib
import os
import time

from single_flight.system import files
from single_flight.workspace import state

_LAG = 20_000_000  # How far a stamp can be behind the wall clock.
_COARSEST = 2_100_000_000


class Clock:
    """The time as the worktree's file system stamps it, read from a file that we touch."""

    def __init__(self, probe: str | None) -> None:
        self._probe = probe
        self._past = 0

    def settle(self, stamp: int | None = None) -> None:
        """Return once any new write must get a later stamp than this one, or than now."""
        if stamp is not None and stamp < self._past:
            return
        self._past = self._now()
        if stamp is None:
            stamp = self._past if self._probe else time.time_ns()
        deadline = time.monotonic_ns() + _COARSEST
        while self._past <= stamp < self._past + _COARSEST and time.monotonic_ns() < deadline:
            self._past = self._now()
            if self._past <= stamp:
                time.sleep(0.001)

    def _now(self) -> int:
        if self._probe:
            with contextlib.suppress(OSError):
                os.close(state.create(self._probe))
                os.utime(self._probe)
                return files.changed_at(self._probe)
            self._probe = None
        return time.time_ns() - _LAG
