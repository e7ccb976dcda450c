import json
import os
import random
import signal
import time
from itertools import pairwise

import pytest

from single_flight.history import events as history
from single_flight.model.events import Event
from single_flight.model.miss import Change, Miss
from single_flight.reports.stats import add_up
from single_flight.reports.trace import trace


def call(start=0.0, **fields):
    return Event("call", "check", "/w", start, 1.0, "passed", "f", how="ran")._replace(**fields)


def test_the_figures_of_a_known_herd(project, report, site):
    began = time.time()
    check = project.task("command", reuse=True)
    project.hold()
    herd = [project.start(check).says("read one") for _ in range(4)]
    project.write("input.txt", "two")
    herd += [project.start(check).says("waiting") for _ in range(2)]
    project.release()
    herd = [caller.finish() for caller in herd] + [project.run(check) for _ in range(2)]
    took = time.time() - began
    hows = [caller.how for caller in herd]

    lint = project.task("make", name="lint")
    for _ in range(3):
        project.run(lint)
    project.hold()
    victim = project.start(lint)
    os.kill(project.started(6), signal.SIGKILL)
    victim.finish()

    checks, lints = report("stats")["tasks"]
    counts = ("task", "calls", "executions", "reused", "joined", "killed")
    shared = [hows.count("reused"), hows.count("joined")]
    assert [checks[name] for name in counts] == ["check", 8, 2, *shared, 0] and sum(shared) == 6
    assert [lints[name] for name in counts] == ["lint", 4, 4, 0, 0, 1]
    assert checks["executions"] + lints["executions"] == project.executions

    flights = [event for event in history.read_history(site) if event.kind == "flight"]
    assert 0 < flights[0].seconds < took and flights[0].cpu > 0
    for name, field in (("wall", "seconds"), ("cpu", "cpu")):
        first, second, _, third, fourth, _ = (getattr(flight, field) for flight in flights)
        assert checks["saved"][name] == pytest.approx(3 * first + 3 * second, abs=0.01)
        assert lints["reuse_would_save"][name] == pytest.approx(third + fourth, abs=0.01)
    assert (checks["saved"]["executions"], lints["saved"]["executions"]) == (6, 0)
    assert [task["reuse_would_save"]["executions"] for task in (checks, lints)] == [0, 2]
    if took < 60:
        assert (checks["worst_herd"]["calls"], checks["worst_herd"]["executions"]) == (8, 2)
    assert 0 < checks["longest_wait"] < took and lints["longest_wait"] == 0
    assert [miss["calls"] for miss in checks["misses"]] == [1, 1]
    assert checks["misses"][0]["reason"] == "no earlier result"
    assert "input.txt changed" in checks["misses"][1]["reason"]

    path = project.folder / "trace.json"
    text = project.run(["single-flight", "stats", "--trace", path]).out
    assert text.startswith("12 calls, 6 executions.") and text.isascii()
    assert text.count("  caller ") == 8 or took >= 60
    kinds = [each.get("cat") for each in json.loads(path.read_text())["traceEvents"]]
    assert [kinds.count(kind) for kind in ("call", "flight", "wait")] == [12, 6, 2]


def test_since_takes_a_duration_or_a_date(report, site):
    for age in (400 * 86400, 7200, 60):
        history.single_flight_observe(call(time.time() - age), site)
    week_ago = time.strftime("%Y-%m-%d", time.localtime(time.time() - 7 * 86400))
    found = [report("stats", *flags) for flags in ([], ["--since", week_ago], ["--since=1h"])]
    assert [each["tasks"][0]["calls"] for each in found] == [3, 2, 1]


@pytest.mark.parametrize("seed", range(20))
def test_the_worst_herd_and_the_traces_lanes_on_random_histories(seed):
    chance = random.Random(seed)
    events = [call(chance.randrange(600), seconds=chance.uniform(0, 90)) for _ in range(60)]
    [task] = add_up(events, None).tasks
    sizes = [sum(0 <= e.start - first.start < 60 for e in events) for first in events]
    assert task.worst_herd.calls == max(sizes)
    slices = [(e["tid"], e["ts"], e["dur"]) for e in trace(events)["traceEvents"] if "dur" in e]
    assert len(slices) == 60
    assert all(a[0] != b[0] or a[1] + a[2] <= b[1] for a, b in pairwise(sorted(slices)))


def test_misses_count_each_cause():
    a, b = Change("file", "a.py", "changed"), Change("file", "b.py", "added")
    x = Change("variable", "X", "changed")
    misses = [Miss.of([a, *[b] * 8]), Miss.of([a]), Miss.of([a, x])]
    misses += [Miss("expired", [age]) for age in ("1h02m", "3d01h")]
    [task] = add_up([call(reason=str(miss), miss=miss) for miss in misses], None).tasks
    assert dict(task.misses) == {
        "a.py changed": 3,
        "its result has expired": 2,
        "b.py was added": 1,
        "X differs": 1,
    }


def test_reuse_would_save_only_repeated_passes_within_the_hour():
    rows = [(0, "a", "failed"), (10, "a", "passed"), (20, "b", "passed"), (30, "a", "passed")]
    rows += [(4000, "a", "passed"), (4010, "", "passed"), (4020, "", "passed")]
    flights = [call(t, kind="flight", stamp=s, verdict=v, cost=5, cpu=2) for t, s, v in rows]
    assert add_up(flights, None).tasks[0].reuse_would_save == (1, 5, 2)


def test_history_of_this_version_stays_readable_among_damage_and_later_lines(site):
    line = '[1,"flight","t","/w",10.5,2.5,"failed","id","",1,"why",2.5,1.5,99,"stamp",true%s]'
    later = "," + json.dumps([*call()[15:], "more"])[1:-1]
    history.single_flight_observe(call(), site)
    with open(history.history_files(site)[0], "ab") as file:
        lines = [line % "", line[:30], "\xff\0", '[2,{"new":"shape"}]', "7", line % later]
        file.write(("\n" + "\n".join(lines)).encode("latin-1"))
    first, old, extended = history.read_history(site)
    assert first == call() and old == extended
    assert list(old._asdict().items())[:15] == [
        *{"kind": "flight", "task": "t", "worktree": "/w", "start": 10.5, "seconds": 2.5}.items(),
        *{"verdict": "failed", "flight": "id", "how": "", "waited": 1, "reason": "why"}.items(),
        *{"cost": 2.5, "cpu": 1.5, "peak": 99, "stamp": "stamp", "reuse": True}.items(),
    ]


def test_history_is_bounded_and_keeps_the_newest(site, monkeypatch):
    monkeypatch.setattr(history, "LONGEST", 2000)
    for start in range(200):
        history.single_flight_observe(call(start), site)
    starts = [event.start for event in history.read_history(site)]
    assert starts == list(range(200 - len(starts), 200))
    assert 2000 <= sum(len(history.line_of(call(start))) for start in starts) < 4100


def test_one_file_holds_100_000_calls_that_each_had_a_flight():
    usual = call(time.time(), task="web:typecheck", worktree="w" * 70, flight="f" * 39)
    usual = usual._replace(seconds=126.123, cost=126.123, cpu=140.123)
    led = usual._replace(waited=12.345, reason="r" * 50)
    flight = usual._replace(kind="flight", how="", peak=4 << 30, stamp="s" * 12)
    assert 100_000 * len(history.line_of(led) + history.line_of(flight)) <= history.LONGEST
