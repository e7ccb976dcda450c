"""Calls of one name with different arguments run side by side, unless they may have effects."""

import os

from single_flight.engine.context import Context
from single_flight.flights.flight import flights_of
from single_flight.history.last import read_last
from single_flight.keys.conduct import environments
from single_flight.keys.hints import hints_of
from single_flight.keys.sources import FILE
from single_flight.locks.queueing import Request
from single_flight.locks.usage import demand_of
from single_flight.model.outcome import Outcome
from single_flight.model.reads import Reads
from single_flight.model.sources import Trace
from single_flight.tree import harmless


def request_of(context: Context) -> Request:
    call, variant = context.call, context.keys.key.variant
    may_have_effects = not (call.options.reuse and variant) or call.options.outputs
    if may_have_effects or call.options.slots == 1 or (folders := environments(call)) is None:
        return Request(call, variant)
    parts = [f"environment {name}" for name in folders]
    if (
        _shows_reports(context)
        or demand_of(context.workspace, call.task.name, variant).leaves_reports
    ):
        parts.append("reports")
    return Request(call, variant, parts)


def left_reports(context: Context, outcome: Outcome, trace: Trace | None) -> bool:
    """Whether a flight has left files that a sibling may write too, and its words did not say."""
    if trace and not trace.gaps:
        names = (name for name in trace.writes if not name.startswith("../"))
        names = (name for name in names if not any(map(harmless.is_cache, name.split("/"))))
        left = any(os.path.isfile(os.path.join(context.call.root, name)) for name in names)
    else:
        left = any(read.digest for read in Reads(outcome.reads).only(FILE))
    return left and not _shows_reports(context)


def had_company(context: Context, flight: str, since: float) -> bool:
    workspace, name = context.workspace, context.call.task.name
    if any(other.id != flight and other.is_live() for other, _ in flights_of(workspace, name)):
        return True
    last = read_last(workspace, name)
    return bool(last and last.ended > since)


def _shows_reports(context: Context) -> bool:
    hints = hints_of(context.keys, context.workspace)
    return hints.writes_reports or hints.names_report
