"""`@single_flight`"""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypedDict, Unpack, overload

from single_flight.flights.inprocess import audit
from single_flight.flights.inprocess.uncaught import reported_if_uncaught
from single_flight.frontends.flying import fly
from single_flight.frontends.functions.definition import Definition
from single_flight.keys import loaded  # noqa: F401 (it notes when the process began)
from single_flight.model.adapter import DEFINITION, MARK, Adapter, Invocation
from single_flight.model.call import Task
from single_flight.model.errors import UsageError
from single_flight.model.options import Options, parse_options
from single_flight.system import discovery
from single_flight.workspace.switches import disabled
lazy from single_flight.engine.registry import hooks, host_hooks

type Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Keywords(TypedDict, total=False):
    """The types of the options, for type checkers. `options.py` defines them."""

    name: str | None
    reuse: bool | float | str
    reuse_failures: bool
    inputs: Paths
    exclude: Paths
    outputs: Paths
    key: str | Callable[[], object] | None
    ignore_env: str | Sequence[str]
    join: bool
    lock: str | Sequence[str]
    slots: int | None
    wait: float | str
    timeout: float | str | None
    port: int | None
    learn: bool


@overload
def single_flight[Target: Callable[..., Any]](
    target: Target, /, **keywords: Unpack[Keywords]
) -> Target: ...
@overload
def single_flight[Target: Callable[..., Any]](
    **keywords: Unpack[Keywords],
) -> Callable[[Target], Target]: ...
def single_flight(target: Any = None, /, **keywords: Any) -> Any:
    """Have each call reuse a fresh result, join the run in progress, or run alone.

    It goes on a function, an invoke task or a nox session, above or below the host's decorator.
    """
    if disabled():
        return (lambda function: function) if target is None else target
    frame = sys._getframe(1)
    where = f"{frame.f_code.co_filename}:{frame.f_lineno}: @single_flight"
    with reported_if_uncaught():
        options = parse_options(keywords, where)
        if options.pass_env is not None:
            raise UsageError(
                f"{where}: pass_env is for commands and make targets, since a function "
                "has seen all of its process's variables; use ignore_env"
            )

    def wrap(function: Any) -> Any:
        return _wrap(function, options, where)

    @reported_if_uncaught()
    def decorate(target: Any) -> Any:
        if _watch_host():
            with audit.is_own_work.set(True):
                found = host_hooks().single_flight_decorate(target=target, wrap=wrap)
            if found is not None:
                return found
        return wrap(target)

    return decorate if target is None else decorate(target)


def _watch_host() -> bool:
    """If a host is imported, record from now on what its process reads, for a later trace."""
    hosted = any(name in sys.modules for name in discovery.entry_points(discovery.PLUGINS))
    if hosted:
        audit.start()
    return hosted


def _wrap(function: Any, options: Options, where: str) -> Any:
    inner = inspect.unwrap(function)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_wrap(function.__func__, options, where))
    if not isinstance(inner, FunctionType):
        hint = "; options go by keyword" if not callable(function) else ""
        raise UsageError(f"{where} takes a function, not {function!r}{hint}")
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(is_lazy(function) for is_lazy in lazy):
        raise UsageError(
            f"{where}: {inner.__name__} is async or a generator, so its work happens after it "
            "returns; decorate a plain function that runs it to its end"
        )
    definition = Definition(function)
    task = Task(options.name or inner.__name__, options, definition.folder, definition.files)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if disabled():
            return function(*args, **kwargs)
        invocation = Invocation(task, function, args, kwargs, wrapper)
        with reported_if_uncaught(), audit.is_own_work.set(True):
            adapter = hooks().single_flight_adapt(invocation=invocation)
        return fly(adapter or Adapter(invocation))

    # A host may tell tasks apart by their code objects, and every wrapper would have the same.
    label = f"{inner.__name__} [single-flight {id(definition):x}]"
    wrapper.__code__ = wrapper.__code__.replace(co_name=label)
    functools.update_wrapper(wrapper, function)
    setattr(wrapper, MARK, task)
    setattr(wrapper, DEFINITION, definition)
    return wrapper


if not disabled():
    _watch_host()
