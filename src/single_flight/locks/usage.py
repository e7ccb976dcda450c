"""What a task's latest flights used, in any worktree of its repository."""

from typing import NamedTuple

from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

UNMEASURED = 1 << 30
_FLIGHTS = 20  # Enough that a run of early failures does not hide what a whole flight needs.
_VARIANTS = 64
_SHORT = 2.0  # Seconds.


class Used(NamedTuple):
    """One flight's measures."""

    peak: int
    seconds: float | None  # One that did not finish has no duration.
    cpu: float = 0
    left_reports: bool = False  # It did so although its words showed no sign of it.


class Demand(NamedTuple):
    """What a call is expected to use. Its variant is the digest of its arguments and folder."""

    variant: str
    memory: int
    cores: float
    usual: float  # Seconds, or 0 if this variant has never finished.
    is_short: bool
    task_is_measured: bool
    leaves_reports: bool


def demand_of(workspace: Workspace, task: str, variant: str) -> Demand:
    """A variant that is new is taken to need the most memory that any has, and one core."""
    variants = _read(workspace, task)
    own = variants.get(variant, [])
    finished = sorted((used.seconds, used.cpu) for used in own if used.seconds)
    every = [used for flights in variants.values() for used in flights]
    latest = own[-1:] or [flights[-1] for flights in variants.values()]
    return Demand(
        variant=variant,
        memory=max((used.peak for used in (own if finished else every)), default=UNMEASURED),
        cores=max((cpu / seconds for seconds, cpu in finished), default=1),
        usual=finished[len(finished) // 2][0] if finished else 0,
        is_short=bool(finished) and finished[len(finished) * 3 // 4][0] <= _SHORT,
        task_is_measured=any(used.seconds for used in every),
        leaves_reports=any(used.left_reports for used in latest),
    )


def record_usage(workspace: Workspace, task: str, variant: str, used: Used) -> None:
    """A flight that did not finish can only raise the peak."""
    if used.seconds is None and used.peak <= demand_of(workspace, task, variant).memory:
        return
    variants = _read(workspace, task)
    variants[variant] = [*variants.pop(variant, []), used][-_FLIGHTS:]
    # A stream of quick, new variants must not push the whole suite out.
    longest = max(variants, key=lambda each: variants[each][-1].seconds or 0)
    kept = {each: variants[each] for each in (longest, *list(variants)[-_VARIANTS:])}
    any(state.save(path, {"variants": kept}) for path in _files(workspace, task))


def _read(workspace: Workspace, task: str) -> dict[str, list[Used]]:
    found: dict[str, list[Used]] = {}
    for record in filter(None, map(state.load, _files(workspace, task))):
        for variant, flights in record.get("variants", {}).items():
            found.setdefault(variant, [*map(Used._make, flights)])
    return found


def _files(workspace: Workspace, task: str) -> list[str]:
    name = f"repositories/{workspace.repository}/usage/{state.slug(task)}"
    return [f"{folder}/{name}" for folder in workspace.shared]
