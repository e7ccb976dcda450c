"""What `doctor` finds in the flights that have ended."""

import json
import time
from collections import Counter
from collections.abc import Iterator

from single_flight.history.events import read_history
from single_flight.history.last import read_last, read_outlines
from single_flight.keys.environment import counted
from single_flight.model.events import Event, Finding
from single_flight.model.options import parse_options
from single_flight.model.units import show_duration
from single_flight.workspace.folders import Workspace

RECENT = 86400.0
LONG = 10.0
SMALL_SHARE = 0.2


def check_history(workspace: Workspace) -> Iterator[Finding]:
    flights = [e for e in read_history(workspace, time.time() - RECENT) if e.kind == "flight"]
    flights.sort(key=lambda flight: flight.start)
    # A server has no stamp either, but neither has an install, so its outline is asked.
    servers = {
        name for name, outline in read_outlines(workspace).items() if outline.options["port"]
    }
    latest = {f.task: f for f in flights if f.verdict in ("passed", "failed")}
    for name, flight in latest.items():
        if name not in servers:
            yield from starved(name, flight.seconds, flight.cpu)
    yield from _overlaps(flights)


def starved(task: str, wall: float, cpu: float) -> Iterator[Finding]:
    if wall >= LONG and cpu < wall * SMALL_SHARE:
        yield Finding(
            "starved",
            f"a flight of {task} had {show_duration(cpu)} of CPU in {show_duration(wall)}, so it "
            "mostly waited: for a core, swap, the disk or the network",
            "if the machine is crowded, run fewer flights at once with `slots` or `memory`, and "
            "start other heavy commands with `single-flight run`",
        )


def _overlaps(flights: list[Event]) -> Iterator[Finding]:
    """A call that both passed and failed with no edit between, and failed in other company."""

    def beside(me: Event) -> set[str]:
        end = me.start + me.seconds
        during = (f for f in flights if f.start < end and me.start < f.start + f.seconds)
        return {flight.task for flight in during if flight is not me}

    passed = {f.stamp: f for f in flights if f.stamp and f.verdict == "passed"}
    failed = {f.task: f for f in flights if f.stamp in passed and f.verdict == "failed"}
    for task, failure in failed.items():
        if suspects := sorted(beside(failure) - beside(passed[failure.stamp])):
            others = ", ".join(f"{s} in another worktree" if s == task else s for s in suspects)
            yield Finding(
                "overlap",
                f"{task} failed while {others} ran, and passed without it on the same inputs",
                'give them one lock for what they share, as in `lock = "repo:db"`',
            )


def check_variables(workspace: Workspace) -> Iterator[Finding]:
    """A variable that changed once has been set; one that keeps changing tells callers apart."""
    for name, outline in read_outlines(workspace).items():
        last = read_last(workspace, name)
        if not last or time.time() - last.ended > RECENT:
            continue
        ignored = [*workspace.config.ignore_env, *outline.options["ignore_env"]]
        if task := workspace.config.tasks.get(name):
            ignored += parse_options(task.values, task.file).ignore_env
        times = Counter(variable for variables in last.varied for variable in variables)
        often = {variable: "" for variable, count in times.items() if count > 1}
        if names := sorted(counted(often, often, ignored, str)):
            yield Finding(
                "variable",
                f"callers of {name} do not share, as they differ in {', '.join(names)}",
                "if that cannot change its result, add "
                f"`ignore-env = {json.dumps(names, ensure_ascii=False)}` to single-flight.toml",
            )
