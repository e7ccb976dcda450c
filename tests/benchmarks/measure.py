"""Runs callers together, and measures all the processes that they start, detached ones too."""

import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import threading
import time
from typing import NamedTuple

import psutil

_PR_SET_CHILD_SUBREAPER = 36
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: int  # The peak of the sum of proportional set sizes.
    statuses: list[int]


def user_environment(**more):
    unwanted = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "SINGLE_FLIGHT_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    return env | {"PATH": f"{os.path.dirname(sys.executable)}:{env['PATH']}"} | more


def herd(argv, callers, folder, env, every=0.25):
    """Linux only: this process adopts the orphans, so that their CPU time is counted.

    Memory is sampled `every` so many seconds, or never. Sampling slows a large herd.
    """
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    psutil.wait_procs(psutil.Process().children(), timeout=1)  # Those of earlier work.
    peak, over = [0], threading.Event()
    sampler = threading.Thread(target=_sample, args=(peak, over, every))
    cpu, began = _cpu(), time.perf_counter()
    started = [subprocess.Popen(argv, cwd=folder, env=env, **QUIET) for _ in range(callers)]
    sampler.start()
    statuses = [process.wait() for process in started]
    wall = time.perf_counter() - began
    over.set()
    sampler.join()
    psutil.wait_procs(psutil.Process().children(), timeout=1)
    return Cost(wall, _cpu() - cpu, peak[0], statuses)


def _cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _sample(peak, over, every):
    while not over.wait(every):
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
        peak[0] = max(peak[0], total)
