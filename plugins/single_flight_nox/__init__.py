"""The adapter of nox sessions. Importing it does not import nox."""

import sys
from collections.abc import Callable
from typing import Any

lazy from nox._decorators import Func

from single_flight import api
lazy from single_flight_nox.sessions import body_adapter, intercept_sessions


@api.hookimpl
def single_flight_decorate(target: object, wrap: Callable[[Any], Any]) -> Any:
    if "nox" not in sys.modules:
        return None
    intercept_sessions()
    if not isinstance(target, Func):
        return None
    registered: Any = target
    registered.func = wrap(registered.func)  # nox calls what it registered, not what we return.
    return target


@api.hookimpl
def single_flight_adapt(invocation: api.Invocation) -> api.Adapter | None:
    if "single_flight_nox.sessions" not in sys.modules:
        return None
    return body_adapter(invocation)


@api.hookimpl
def single_flight_environment(env: dict[str, str]) -> None:
    env.pop("NOX_PARALLEL", None)
