"""Watches a flight's processes. A flight that is over in a moment never loads psutil."""

import time

from single_flight.flights.jobs import Job
from single_flight.locks.lineage import VARIABLE
from single_flight.system.spawn import KILL, keeper_began
lazy from single_flight.system import processes
lazy from single_flight.system.processes import Family, is_suspended
lazy from single_flight.system.startup import command_line


class ProcessMonitor:
    def __init__(self, job: Job, ticket: str) -> None:
        self._job = job
        self._ticket = ticket
        self._family: Family | None = None
        self._began = time.monotonic()
        self._sample_at = self._began + 0.1
        self.memory = 0
        self.peak = 0
        self.cores: float | None = None  # How many it has just been using.
        self._counted = (self._began, 0.0)  # When its CPU time was last read, and what it was.

    def sample(self, now: float) -> bool:
        """Measure, if it is time to: often at first, then twice a second."""
        if now < self._sample_at:
            return False
        family, (then, used) = self.measure(), self._counted
        if now - then > 0.4:
            self._counted = now, family.cpu()
            self.cores = abs(self._counted[1] - used) / (now - then)
        self._sample_at = now + min(0.1 + (now - self._began) / 10, 0.5)
        return True

    def measure(self) -> Family:
        self._family = self._family or Family(self._job.pid, VARIABLE, self._ticket, keeper_began())
        self.memory = self._family.memory()
        self.peak = max(self.peak, self.memory)
        return self._family

    def is_suspended(self, leader: int) -> bool:
        return is_suspended(leader)

    def leader_died(self) -> bool:
        return not self._job.outlives_leader and bool(self._family and self._family.is_gone())

    def stop_programs(self) -> None:
        """End what a function has run. Its forks are left to it, as a pool hangs without them."""
        own = command_line(self._job.pid)
        members = self.measure().members if self._job.owns_children else set()
        others = [each for each in members if command_line(each.pid) != own]
        # A suspended function cannot unwind, so it would keep its locks and its followers.
        processes.resume([self._job.pid, *(each.pid for each in members)])
        processes.stop(VARIABLE, self._ticket, others)

    def stop_all(self) -> None:
        """End every process of the flight, also those that left its group or lost their parent."""
        # Where the leader's other threads may have children too, only the mark counts.
        family = self.measure()
        ours = self._job.owns_children or self.leader_died()
        processes.stop(VARIABLE, self._ticket, family.members if ours else ())
        if self._job.outlives_leader:  # What has no mark and no parent may still be in its group.
            self._job.stop(KILL)
