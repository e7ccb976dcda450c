"""Learns what a task reads by tracing it, so that only a change that matters is a miss."""

import sys
from collections.abc import Sequence

from single_flight import api
lazy from single_flight_learn.checking import Checker
lazy from single_flight_learn.notes import tell_outer_flights
lazy from single_flight_learn.support import why_untraceable

if sys.platform == "linux":
    lazy from single_flight_learn.tracer import PathTracer, has_input

NAME = "learned"


class LearnedSource:
    """Checking needs no tracing, so a caller that cannot trace still reuses what others learned."""

    name = NAME

    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        self._call, self._workspace = call, workspace
        self._checker: Checker | None = None

    def facts(self) -> Sequence[api.Read]:
        return ()

    def check(self, reads: Sequence[api.Read]) -> api.Miss | None:
        self._checker = self._checker or Checker(self._call, self._workspace)
        if not (miss := self._checker.check(reads)):
            tell_outer_flights(self._call.root, reads)
        return miss


@api.hookimpl
def single_flight_source(call: api.Call, workspace: api.Workspace) -> api.Source | None:
    return (
        LearnedSource(call, workspace) if sys.platform == "linux" and call.options.reuse else None
    )


@api.hookimpl(trylast=True)
def single_flight_tracer(call: api.Call, workspace: api.Workspace) -> api.Tracer | api.Miss:
    why = why_untraceable(workspace, call.task.name)
    if sys.platform == "linux" and not why:
        if not has_input():  # A flight that turned out void would have taken it from the next.
            return PathTracer(call, workspace)
        why = "it has data on standard input"
    return api.Miss("untraceable", [why])
