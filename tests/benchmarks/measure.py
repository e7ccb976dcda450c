"""Runs callers together, and measures all the processes that they start, detached ones too."""

import contextlib
import ctypes
import dataclasses
import os
import resource
import subprocess
import sys
import threading
import time

import psutil

_PR_SET_CHILD_SUBREAPER = 36
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclasses.dataclass
class Cost:
    wall: float = 0
    cpu: float = 0
    memory: int = 0  # The peak of the sum of proportional set sizes.
    statuses: tuple = ()


def user_environment(**more):
    unwanted = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "SINGLE_FLIGHT_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    return env | {"PATH": f"{os.path.dirname(sys.executable)}:{env['PATH']}"} | more


@contextlib.contextmanager
def measured(every=0.25):
    """Linux only: this process adopts the orphans, so that their CPU time is counted.

    Memory is sampled `every` so many seconds, or never. Sampling slows a large herd. Daemons are
    ended afterwards, since a process's time is only known when it is over.
    """
    adopt_orphans()
    end_descendants()
    cost, over = Cost(), threading.Event()
    sampler = threading.Thread(target=_sample, args=(cost, over, every))
    cpu, began = _cpu(), time.perf_counter()
    sampler.start()
    try:
        yield cost
    finally:
        cost.wall = time.perf_counter() - began
        over.set()
        sampler.join()
        end_descendants()
        cost.cpu = _cpu() - cpu


def herd(argv, callers, folder, env, every=0.25):
    with measured(every) as cost:
        started = [subprocess.Popen(argv, cwd=folder, env=env, **QUIET) for _ in range(callers)]
        cost.statuses = tuple(process.wait() for process in started)
    return cost


def adopt_orphans():
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants():
    """They get a second to finish. A parent goes before its children, which we then adopt."""
    psutil.wait_procs(psutil.Process().children(), timeout=1)
    while children := psutil.Process().children():
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()
        psutil.wait_procs(children)


def _cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _sample(cost, over, every):
    while not over.wait(every):
        total = 0
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
        cost.memory = max(cost.memory, total)


def print_table(corner, rows):
    """`rows` has the cells of each row, by column."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n| {corner} | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for label, row in rows.items():
        print(f"| {label} | {' | '.join(str(row.get(column, '')) for column in columns)} |")
