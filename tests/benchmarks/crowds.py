"""Work for many callers at once."""

import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from arena import PEERS
from measure import QUIET, herd

US = "single-flight"
CALLERS = 17
# mypy finds faults in Django, so the job's own last line sets the verdict.
LONG = "cd src; mypy --cache-dir=/dev/null --strict --disallow-any-expr -p django -p invoke -p nox"
SHORT = "mypy --cache-dir=/dev/null --follow-imports=skip src/django/utils >/dev/null"


def check(make):
    """Seventeen callers of one real check, beside one that runs it plainly."""
    with make("django") as arena:
        for tool in (US, *PEERS):
            arena.time(tool)
        arena.stop_daemons()
        for status, verdict in enumerate(("passing", "failing")):
            arena.set_job(f"{LONG} >/dev/null\nexit {status}")
            # A check's own time varies by more than these two differ, so they take turns.
            runs = [("no wrapper", 1), (US, CALLERS)] * 5
            # Only wireit's work depends on the verdict. The others run once, for minutes each.
            others = (*PEERS, "flock", "no wrapper") if status else ("wireit",)
            runs += [(tool, CALLERS) for tool in others]
            rows = {}
            for tool, callers in runs:
                rows.setdefault((tool, callers), []).append(_herd(arena, tool, callers, status))
            for (tool, callers), each in rows.items():
                row = {name: statistics.median(run[name] for run in each) for name in each[0]}
                worst = {name: max(run[name] for run in each) for name in list(row)[:2]}
                yield f"{verdict}, {callers} x {tool}", row | worst


def _herd(arena, tool, callers, status):
    arena.edit()
    count = arena.executions
    cost = herd(arena.calls[tool], callers, arena.root, arena.env)
    arena.stop_daemons()
    return {
        "executions": arena.executions - count,
        "wrong verdicts": sum(bool(each) != bool(status) for each in cost.statuses),
        "wall s": round(cost.wall, 1),
        "CPU s": round(cost.cpu, 1),
        "memory MB": round(cost.memory / 1e6),
    }


def loop(make):
    """Each caller edits its own file and checks, twice. A check prints the edits that it saw."""
    with make("django", f"cat src/caller*.py\n{SHORT}\ntrue") as arena:

        def agent(tool, number):
            time.sleep(number * 0.2)
            for _ in range(2):
                word, began = arena.edit(f"caller{number}"), time.perf_counter()
                done = subprocess.run(
                    arena.calls[tool],
                    cwd=arena.root,
                    env=arena.env,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                )
                yield time.perf_counter() - began, word.encode() in done.stdout

        for tool in (US, *PEERS, "flock", "no wrapper"):
            arena.time(tool)
            count = arena.executions
            with ThreadPoolExecutor(CALLERS) as pool:
                runs = pool.map(list, [agent(tool, number) for number in range(CALLERS)])
                calls = [call for run in runs for call in run]
            yield (
                f"editing, {CALLERS} x {tool}",
                {
                    "executions": arena.executions - count,
                    "calls that did not show their edit": sum(not seen for _, seen in calls),
                    "median s to a verdict": round(statistics.median(t for t, _ in calls), 1),
                },
            )


def _gathered(arena, argv, count):
    """Start callers of a job that waits for the gate, and return once they have joined it."""
    os.mkfifo(arena.folder / "gate")
    streams = QUIET | {"stderr": subprocess.PIPE}
    callers = []
    for _ in range(count):
        callers.append(subprocess.Popen(argv, cwd=arena.root, env=arena.env, **streams))
        callers[-1].stderr.readline()
    return callers


def _open_gate(arena, callers):
    began = time.perf_counter()
    (arena.folder / "gate").write_text("\n")
    assert [caller.wait() for caller in callers] == [0] * len(callers)
    (arena.folder / "gate").unlink()
    return time.perf_counter() - began


def follow(make):
    gate = 'read go < "$HOME/../gate"'
    with make(23_000, gate) as arena:
        callers = _gathered(arena, arena.calls[US], 2)
        arena.edit()
        callers.append(subprocess.Popen(arena.calls[US], cwd=arena.root, env=arena.env, **QUIET))
        time.sleep(3)
        watched = dict(
            zip(
                ("follower", "waiter"),
                map(psutil.Process, (c.pid for c in callers[1:])),
                strict=True,
            )
        )
        for process in watched.values():
            process.cpu_percent()
        time.sleep(20)
        for role, process in watched.items():
            memory = round(process.memory_info().rss / 1e6, 1)
            yield (
                f"{role}, 23,000 files",
                {"resident MB": memory, "% of a core": process.cpu_percent()},
            )
        callers.pop().kill()
        _open_gate(arena, callers)

    with make(2_300, f'{gate}; cat "$HOME/../big"') as arena:
        (arena.folder / "big").write_bytes((b"x" * 99 + b"\n") * 1_000_000)
        ours, plain = [], []
        for _ in range(5):
            arena.edit()
            piped = ["sh", "-c", '"$@" | cat', "sh"]
            ours.append(_open_gate(arena, _gathered(arena, [*piped, *arena.calls[US]], 11)))
            plain.append(herd([*piped, "cat", "big"], 11, arena.folder, arena.env).wall)
        medians = [round(statistics.median(times) * 1000) for times in (ours, plain)]
        yield (
            "100 MB to a leader and 10 followers",
            dict(zip((US, "cat to each"), medians, strict=True)),
        )
