"""Work for one caller, in median milliseconds. Each call's executions are checked."""

import shutil
import statistics
import subprocess
import time

from arena import ASSUMED, US, reading
from measure import end_descendants
from tools import PEERS

INTERFACES = ("command line", "decorator", "invoke", "nox", "make")


def median(arena, argv, executions, before=None, seconds=1.0):
    """Of up to 21 calls, or as many as fit in `seconds`. At least three, if under 2 s."""
    times, began = [], time.perf_counter()
    while len(times) < 21:
        if before:
            before()
            time.sleep(0.1)  # nx's daemon must hear of the change.
        count = arena.executions
        times.append(arena.time(argv))
        if (ran := arena.executions - count) != executions:
            return f"ran {ran} times"
        if time.perf_counter() - began > seconds and (len(times) > 2 or min(times) > 2):
            break
    return round(statistics.median(times) * 1000)


def warm(arena, argv):
    """The second call may still fill a cache, which matters only to a tool that is fast."""
    arena.time(argv)
    if argv[0] != "npm":
        arena.time(argv)


def _compare(arena, executions, before=None, tools=(US, ASSUMED, *PEERS)):
    row = {}
    for tool in tools:
        try:
            warm(arena, arena.calls[tool])
            row[tool] = median(arena, arena.calls[tool], executions, before)
        except subprocess.CalledProcessError as error:
            row[tool] = f"exit {error.returncode}"
        end_descendants()  # nx's daemon reacts to each change, and would slow the others.
    return row


def reuse_small(arenas):
    with arenas["small"].doing(reading()) as arena:
        yield "reuse, 2,300 files, all read", _compare(arena, 0)


def reuse_large(arenas):
    with arenas["large"].doing(reading()) as arena:
        yield "reuse, 23,000 files, all read", _compare(arena, 0)


def reuse_huge(arenas):
    with arenas["huge"].doing(reading(2_000)) as arena:
        yield "reuse, 100,000 files, 2,000 read", _compare(arena, 0)


def miss(arenas):
    with arenas["large"].doing("ls src") as arena:
        yield "miss after a new file, 23,000 files, one folder read", _compare(arena, 1, arena.add)


def miss_all(arenas):
    with arenas["large"].doing(reading()) as arena:
        yield "miss after a new file, 23,000 files, all read", _compare(arena, 1, arena.add)


def restore(arenas):
    job = f'{reading()}; mkdir -p dist; cp -R "{arenas["build"].folder}/built/." dist'
    with arenas["build"].doing(job) as arena:
        dist = arena.root / "dist"

        def delete():
            shutil.rmtree(dist, ignore_errors=True)

        row = {}
        for tool in (US, ASSUMED, *PEERS):
            if tool != "go-task":  # It keeps no outputs.
                delete()
                row |= _compare(arena, 0, delete, [tool])
                if (found := sum(len(files) for *_, files in dist.walk())) != 5_000:
                    row[tool] = f"left {found} files"
        yield "restoring 5,000 files", row


def _reuse_and_miss(arena, argv):
    warm(arena, argv)
    return {
        "reuse": median(arena, argv, 0, seconds=0.4),
        "miss": median(arena, argv, 1, arena.edit, seconds=0.4),
    }


def interfaces(arenas):
    rows = {name: {} for name in INTERFACES}
    for name, count in (("small", 400), ("large", 4_000)):
        with arenas[name].doing(reading(count)) as arena:
            for interface, row in rows.items():
                for kind, figure in _reuse_and_miss(arena, arena.calls[interface]).items():
                    row[f"{kind}, {count:,} reads"] = figure
    yield from rows.items()
    for name in ("invoke, empty task", "nox, empty session"):
        yield name, {"reuse, 400 reads": median(arena, arena.calls[name], 0, seconds=0.4)}


def growth(arenas):
    """The timed calls add three results or so of their own."""
    for kind in ("results of one task", "task names"):
        with arenas["small"].doing(reading(400)) as arena:
            for made, count in ((0, 5), (5, 50)):
                for number in range(made, count):
                    arena.edit()
                    names = [f"--name=task{number}"] if kind == "task names" else []
                    arena.time(arena.ours(*names))
                yield f"{count} {kind}", _reuse_and_miss(arena, arena.calls[US])
