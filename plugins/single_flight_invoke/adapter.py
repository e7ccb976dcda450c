"""Translates a call of an invoke task.

- The key has the context's `cwd`, prefixes and remainder, invoke's config (so `-w` and `-e` count),
  and a Fabric connection's host, port and user. The rest of the command line counts only if the
  task reads `sys.argv`, so `inv lint test` shares with `inv test`.
- Followers get the leader's `UnexpectedExit` or `Exit`, so `inv` prints and exits the same. The
  `Result` inside has its command and output only if the run was hidden, and never its environment.
- A `c.run` that is killed leaves the task without a verdict, even with `warn=True`. That does not
  hold for one that its own `timeout` ends, or one with `asynchronous=True`. If SIGKILL ends the
  latter, and not through `runner.kill()`, the result is not stored.
- invoke gives `pty=True` commands 80 by 24 characters when the leader is not on a terminal.
"""

import contextvars
import weakref
from collections.abc import Callable
from typing import Any

from invoke.config import DataProxy
from invoke.context import MockContext
from invoke.exceptions import Exit, UnexpectedExit
from invoke.runners import Local, Result, Runner

from single_flight import api

_SIGKILLED = 137
_kills: contextvars.ContextVar[list[api.Outcome]] = contextvars.ContextVar("kills")
_killed_by_invoke: weakref.WeakSet[Runner] = weakref.WeakSet()


class TaskAdapter(api.Adapter):
    hosted = traceable = True

    def __init__(self, invocation: api.Invocation) -> None:
        super().__init__(invocation)
        self._context = invocation.args[0]
        self._kills: list[api.Outcome] = []
        self.bypass = isinstance(self._context, MockContext) or self._context.config.run.dry
        self.patches = [(Runner, "generate_result", _noting_signals), (Local, "kill", _noting_kill)]

    def arguments(self) -> object:
        context = self._context
        given = [
            (name, _without(context, value)) for name, value in self.invocation.bound().items()
        ]
        config = _plain(context.config)
        for plumbing in ("runners", "tasks"):
            config.pop(plumbing, None)
        place = [context.cwd, context.command_prefixes, context.remainder]
        remote = [getattr(context, name, None) for name in ("host", "port", "user")]
        return [given, config, place, remote]

    def run(self) -> Any:
        self._kills.clear()
        with _kills.set(self._kills):
            return super().run()

    def returned(self, value: Any) -> api.Outcome:
        return self._unless_killed(super().returned(value))

    def raised(self, error: BaseException) -> api.Outcome:
        return self._unless_killed(self._failure(error))

    def _unless_killed(self, outcome: api.Outcome) -> api.Outcome:
        if kill := next((each for each in self._kills if each.why), None):
            return kill
        return outcome._replace(unstored=self._kills[0].unstored) if self._kills else outcome

    def _failure(self, error: BaseException) -> api.Outcome:
        if isinstance(error, UnexpectedExit):
            # invoke shows these only for a hidden run. `Result.env` is the whole environment.
            result = error.result
            names = ("command", "stdout", "stderr", "pty") if result.hide else ()
            shown = {name: getattr(result, name) for name in names}
            value = {"exited": result.exited, "hide": list(result.hide), "shown": shown}
            return api.Outcome(result.exited or 1, value=value)
        if isinstance(error, Exit):
            return api.Outcome(error.code, value={"message": error.message, "code": error.code})
        return super().raised(error)

    def replay(self, value: dict[str, Any]) -> Any:
        if "exited" in value:
            hide = tuple(value["hide"])
            raise UnexpectedExit(Result(exited=value["exited"], hide=hide, **value["shown"]))
        if "code" in value:
            raise Exit(value["message"], value["code"])
        return super().replay(value)


def _without(context: object, value: object) -> object:
    if isinstance(value, tuple):  # The task takes `*args`.
        return tuple(each for each in value if each is not context)
    return None if value is context else value


def _plain(value: Any) -> Any:
    if isinstance(value, DataProxy | dict):
        return {key: _plain(value[key]) for key in sorted(value.keys(), key=str)}
    return value


def _noting_kill(kill: Callable[[Local], None]) -> Callable[[Local], None]:
    def noted(runner: Local) -> None:
        _killed_by_invoke.add(runner)
        kill(runner)

    return noted


def _noting_signals(generate: Callable[..., Result]) -> Callable[..., Result]:
    """With `warn=True`, a killed command shows only in its result."""

    def watched(runner: Runner, **fields: Any) -> Result:
        result = generate(runner, **fields)
        outcome = api.outcome_of(result.exited or 0)
        if not outcome.why or runner.timed_out or runner in _killed_by_invoke:
            return result
        if not getattr(runner, "_asynchronous", False):
            _kills.get([]).append(outcome)
        elif outcome.status == _SIGKILLED:  # The task may have done it, or a lack of memory.
            _kills.get([]).append(api.Outcome(unstored=f"a background command was {outcome.why}"))
        return result

    return watched
