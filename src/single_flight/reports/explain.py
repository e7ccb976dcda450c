"""What a call would do now, and what differs from the task's last flight."""

import os
import sys
import time
from typing import Any, NamedTuple

from single_flight import protocol
from single_flight.engine.context import Context, open_context, prepared
from single_flight.engine.judge import Judge
from single_flight.engine.sharing import every_store
from single_flight.engine.siblings import request_of
from single_flight.flights.flight import MANIFEST, Flight
from single_flight.history.comparison import Comparison
from single_flight.history.last import Outline, read_last
from single_flight.keys.manifest import Manifest, read_manifest, touches
from single_flight.keys.programs import Places
from single_flight.keys.reader import Recalled
from single_flight.locks import order
from single_flight.locks.admission import Admission
from single_flight.locks.queueing import ticket_to_run
from single_flight.locks.usage import demand_of
from single_flight.locks.waiting import cause
from single_flight.model.call import Call, Command, Function, Task
from single_flight.model.errors import SingleFlightError
from single_flight.model.miss import Change, Miss
from single_flight.model.options import Options
from single_flight.model.outcome import Outcome
from single_flight.model.result import Running, Stored
from single_flight.model.units import show_duration
from single_flight.reports.learning import LearnedPath, Learning, learned_paths, learning_of
from single_flight.reports.status import QueueAtRest
from single_flight.reports.tasks import live_flight
from single_flight.results.outputs import Outputs
from single_flight.results.restore_plan import Refused
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_LEAD_TO_PACKAGES = {"PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "UV_PROJECT_ENVIRONMENT"}


class LastFlight(NamedTuple):
    verdict: str
    age: float
    stored: bool


class Explanation(NamedTuple):
    task: str
    action: str  # reuse, join, wait or run
    reason: str
    last: LastFlight | None
    differences: list[Change] | None  # None if there are no two keys to compare.
    assumed: list[str]  # What is taken to be as it was last time.
    tracing: Learning
    reads: list[LearnedPath] | None = None  # Only on request.


def explain(
    call: Call, workspace: Workspace, outline: Outline | None, with_reads: bool
) -> Explanation:
    """`outline` is given if the call was made from it."""
    call = prepared(call, lambda _: None)
    name = call.task.name
    flight, last = live_flight(workspace, name), read_last(workspace, name)
    before = read_manifest(last.manifest) if last else None
    newest = (flight and read_manifest(flight.file(MANIFEST))) or before
    recalled = _recalled(newest, outline)
    assumed = ["its key option"] if call.options.key else []
    assumed += ["its arguments, options and folder"] if recalled.places else []
    if names := [name for name, value in recalled.variables.items() if value]:
        assumed.append(f"the variables that its host sets ({', '.join(names)})")
    context = open_context(call, workspace, lambda _: None, recalled)
    judge, found = Judge(context), None
    if before and judge.key.identity:
        if call.options.reuse:
            found = Comparison(call, workspace, context.keys).all_differences(before)
        else:
            found = touches(before, context.keys.survey().manifest())
    shown = last and LastFlight(last.verdict, time.time() - last.ended, last.stored)
    tracing, reads = learning_of(context, last), learned_paths(last) if with_reads else None
    return Explanation(name, *_foretell(context, judge), shown, found, assumed, tracing, reads)


def identity_parts(call: Call, workspace: Workspace, outline: Outline | None) -> dict[str, str]:
    """A digest or a version for each part of the identity, and then for the assumed reads."""
    last = read_last(workspace, call.task.name)
    recalled = _recalled(read_manifest(last.manifest) if last else None, outline)
    keys = open_context(prepared(call, lambda _: None), workspace, lambda _: None, recalled).keys
    if not (key := keys.read()).identity:
        raise SingleFlightError(f"{call.task.name} is never shared, so it has no identity")
    survey, variables = keys.survey(content=True), dict(key.variables)
    assumed = {"PATH": variables.pop("PATH", "")} if workspace.is_portable else {}
    assumed |= {**survey.packages, "the files": state.digest(survey.files.digests)}
    groups = {"call": key.request, "variable": variables, "toolchain": key.toolchain}
    return {"identity": key.identity} | {
        f"{kind} {name}": value.removeprefix("#")
        for kind, parts in (groups | {"assumed": assumed}).items()
        for name, value in sorted(parts.items())
    }


def call_like(outline: Outline) -> Call:
    """The call that an outline describes, made from this shell. It cannot be run."""
    values: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in outline.options.items()
    }
    task = Task(outline.task, Options(**values), outline.declared_in, tuple(outline.files))
    if not os.path.isdir(outline.folder):
        raise SingleFlightError(f"{task.name} last ran in {outline.folder}, which is gone")
    programs = [os.path.basename(path) for path in Places(*outline.places).programs.values()]
    work = (
        Function(Outcome, traceable=outline.traceable)
        if outline.python
        else Command(programs or [""])
    )
    env = dict.fromkeys(outline.set_by_host, "") | os.environ
    return Call.of(task, work, None, folder=outline.folder, env=env)


def _recalled(old: Manifest | None, outline: Outline | None) -> Recalled:
    if not (old and outline):
        return Recalled(old.request if old else {})
    places = Places(*outline.places)
    if outline.python in ("", sys.prefix) and _LEAD_TO_PACKAGES.isdisjoint(outline.set_by_host):
        places = places._replace(packages=None)  # This shell would find them as the host does.
    return Recalled(
        old.request, {name: old.variables.get(name) for name in outline.set_by_host}, places
    )


def _foretell(context: Context, judge: Judge) -> tuple[str, str]:
    call, workspace = context.call, context.workspace
    judge.stores = every_store(context)
    while isinstance(found := protocol.ask(call, judge), Stored):
        result = found.result
        try:
            if call.options.outputs:
                Outputs(call, workspace, judge.key.call).plan(result)
        except Refused as refusal:
            judge.refused[result.flight] = Miss("outputs", [str(refusal)])
            continue
        where = "" if result.worktree == call.root else f" in {result.worktree}"
        return (
            "reuse",
            f"it {result.outcome.verdict} {show_duration(time.time() - result.stored)} ago{where}",
        )
    if isinstance(found, Running):
        if not (header := Flight(workspace, found.path).header()):
            return "run", "its flight has just ended"
        age = show_duration(time.time() - header.started)
        return "join", f"its flight started {age} ago, by pid {header.pid} in {header.worktree}"
    reason = str(Comparison(call, workspace, context.keys).why_it_runs(found))
    reason += ", and reuse is off" if found.code == "no reuse" else ""
    reason = f"since its flight began, {judge.refusal}" if judge.refusal else reason
    obstacle = _obstacle(context)
    return ("wait", f"for {obstacle}; then it would run: {reason}") if obstacle else ("run", reason)


def _obstacle(context: Context) -> str:
    call, workspace, request = context.call, context.workspace, request_of(context)
    queue, me = QueueAtRest(workspace), ticket_to_run(request, workspace)
    found = order.obstacle(me, queue, set())
    if not found and me.family:
        look = Admission(me, demand_of(workspace, call.task.name, request.variant), queue, set())
        found = look.obstacle(call.options.slots, workspace.config.memory, patient=True)
    return cause(found) if found else ""
