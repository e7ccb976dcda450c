"""The adapter of invoke tasks. Importing it does not import invoke."""

import sys
from collections.abc import Callable
from typing import Any

from single_flight import api
lazy from single_flight_invoke.adapter import TaskAdapter


@api.hookimpl
def single_flight_decorate(target: object, wrap: Callable[[Any], Any]) -> Any:
    invoke = sys.modules.get("invoke")
    if not invoke or not isinstance(target, invoke.Task):
        return None
    task: Any = target
    task.body = wrap(task.body)  # A collection finds only a `Task`, so it stays the same one.
    return target


@api.hookimpl
def single_flight_adapt(invocation: api.Invocation) -> api.Adapter | None:
    invoke = sys.modules.get("invoke")
    if not invoke or not invocation.args or not isinstance(invocation.args[0], invoke.Context):
        return None
    return TaskAdapter(invocation)
