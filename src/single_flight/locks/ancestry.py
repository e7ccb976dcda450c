"""Finds the flights and locks around a process whose environment was cleared on the way."""

import contextlib
import functools
import os
import sys

from single_flight.locks.lineage import VARIABLE
from single_flight.system.files import HOST
from single_flight.workspace import state
lazy from single_flight.system import processes


def process_tag(pid: int) -> str:
    """The tag of a ticket that everything below a process is inside."""
    namespace = 0
    with contextlib.suppress(OSError):  # Sandboxes count their pids from 1 again.
        namespace = os.stat("/proc/self/ns/pid").st_ino
    return f"process-{state.digest([HOST, namespace, pid])[:16]}"


def has_started_nothing() -> bool:
    """Whether all threads and children that this process will have are yet to be started."""
    threading = sys.modules.get("threading")
    if sys.platform != "win32" and not (threading and threading.active_count() > 1):
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return True
    return False


@functools.cache
def traces() -> tuple[list[str], list[str]]:
    """The tags of our ancestors, and the tickets that the nearest one with the variable names."""
    pids, value = processes.ancestors_up_to(VARIABLE)
    if sys.platform != "win32":  # A keeper leads a session, which shows where processes are hidden.
        pids += [os.getppid(), os.getsid(0)]
    return [process_tag(pid) for pid in set(pids) - {os.getpid()}], value.split()
