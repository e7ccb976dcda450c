"""Who made a claim, and whether that process is certainly gone."""

import contextlib
import functools
import os
import time
from typing import NamedTuple

import psutil

from single_flight.api import HIDDEN, HOST


class Owner(NamedTuple):
    pid: int
    host: str
    start: float
    booted: float
    boot_id: str  # Clones of one machine may have one name.
    namespace: str

    def is_here(self) -> bool:
        return (self.host, self.namespace) == (myself().host, myself().namespace)

    def is_gone(self, heartbeat: float) -> bool:
        me = myself()
        if not self.is_here():
            return False
        if self.boot_id != me.boot_id:
            return heartbeat < me.booted
        try:
            process = psutil.Process(self.pid)
            # Setting the clock moves the start on Linux, and only the time of booting elsewhere.
            moved = process.create_time() - self.start
            same = min(abs(moved), abs(moved - (psutil.boot_time() - self.booted))) < 0.005
            return not same or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True
        except (*HIDDEN, TypeError, ValueError):  # Hidden from us, or a damaged record.
            return False


def myself() -> Owner:
    return _describe(os.getpid())


@functools.lru_cache(maxsize=1)
def _describe(pid: int) -> Owner:
    boot_id = namespace = ""
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
        boot_id, namespace = file.read().strip(), os.readlink("/proc/self/ns/pid")
    with contextlib.suppress(*HIDDEN):
        if not psutil.LINUX or os.readlink("/proc/self") == str(pid):
            start = psutil.Process(pid).create_time()
            return Owner(pid, HOST, start, psutil.boot_time(), boot_id, namespace)
    # A sandbox hides /proc or shows another namespace's, so no pid proves anything, either way.
    return Owner(pid, HOST, time.time(), 0, boot_id, f"unknown {os.urandom(8).hex()}")
