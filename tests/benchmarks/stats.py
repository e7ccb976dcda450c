"""Times `stats` on a history of 100,000 calls: `python tests/benchmarks/stats.py`."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time

from single_flight.engine.context import open_workspace
from single_flight.history import events as history
from single_flight.model.events import Event
from single_flight.workspace import state

CALLS = 100_000
ROUNDS = 7
LIMIT = 1.0


def events(calls, herd):
    """A month of twelve tasks in seventeen worktrees, with one flight for each `herd` calls."""
    chance, first = random.Random(0), time.time() - 30 * 86400
    for number in range(calls // herd):
        start, seconds = first + number * herd * 25, chance.uniform(1, 60)
        task = chance.randrange(12)
        worktree = f"/home/someone/projects/shop/.worktrees/agent-{chance.randrange(17)}"
        flight = Event(
            "flight", f"task-{task}", worktree, start, seconds, "passed", f"{number:012}"
        )
        flight = flight._replace(cost=seconds, cpu=seconds * 1.3, reuse=task > 3)
        yield flight._replace(peak=1 << 30, stamp=f"{task}{number // 40:011}")
        reason = f"src/module_{chance.randrange(2000)}.py changed"
        yield flight._replace(kind="call", how="ran", waited=chance.random(), reason=reason)
        for _ in range(herd - 1):
            how = chance.choice(["joined", "reused"])
            yield flight._replace(kind="call", how=how, start=start + chance.random())


def measure(folder, herd):
    os.environ["SINGLE_FLIGHT_HOME"] = f"{folder}/cache"
    path = history.history_files(open_workspace(folder))[0]
    state.write(path, map(history.line_of, events(CALLS, herd)))
    assert os.path.getsize(path) < history.LONGEST
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    for flags in ([], ["--json"]):
        argv, times = [sys.executable, "-m", "single_flight", "stats", *flags], []
        before = sum(os.times()[2:4])
        for _ in range(ROUNDS):
            start = time.perf_counter()
            printed = subprocess.check_output(argv, cwd=folder, env=env)
            times.append(time.perf_counter() - start)
        assert not flags or sum(task["calls"] for task in json.loads(printed)["tasks"]) == CALLS
        label = f"{CALLS // herd:,} flights, {os.path.getsize(path) >> 20} MiB {' '.join(flags)}"
        cpu = (sum(os.times()[2:4]) - before) / ROUNDS
        print(f"{CALLS:,} calls, {label:<32} {statistics.median(times):.2f} s, CPU {cpu:.2f} s")
        yield statistics.median(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        return max(time for herd in (4, 1) for time in measure(folder, herd)) > LIMIT


if __name__ == "__main__":
    sys.exit(main())
