"""How our costs grow with ten times the callers, or the history."""

import statistics
from pathlib import Path

import stats
from measure import herd

from single_flight.history.events import line_of

US = "single-flight"


def growth(make):
    with make(23_000, "sleep 1") as arena:
        arena.time(US)

        def cpu_of_herd(callers):
            arena.edit()
            count = arena.executions
            cost = herd(arena.calls[US], callers, arena.root, arena.env, every=None)
            assert (arena.executions - count, set(cost.statuses)) == (1, {0})
            return cost.cpu

        yield "CPU of 17 and 170 callers, 23,000 files", _tenfold(cpu_of_herd, 17)

    with make(2_300) as arena:
        arena.time(US)
        [history] = Path(arena.env["SINGLE_FLIGHT_HOME"]).glob("repositories/*/history")
        arena.calls["stats"] = [US, "stats"]
        for label, tool in (("a reuse", US), ("`stats`", "stats")):

            def seconds(calls, tool=tool):
                history.write_bytes(b"".join(map(line_of, stats.events(calls, 4))))
                return arena.time(tool)

            yield f"{label} after 10,000 and 100,000 calls", _tenfold(seconds, 10_000)


def _tenfold(cost, size):
    small, large = (statistics.median(cost(n) for _ in range(3)) for n in (size, 10 * size))
    return {"ms": round(small * 1000), "ms, ten times as many": round(large * 1000)}
