"""Puts a flight around all of a session, as nox makes the virtualenv before it calls the body.

- The key has the session's name, parameters, posargs, interpreter and backend, the values that it
  can reach, and the flags that change a result, such as `-r`, `-R` and `--error-on-external-run`.
  The session's own virtualenv is an input only with `-R`, so a new release of an unpinned package
  is picked up when the result expires.
- Calls with other posargs wait for each other, since they share the virtualenv.
- `--install-only`, a missing interpreter and a failed prerequisite are never stored.
- `session.notify`, `session.skip` and `session.error` are replayed, and `requires=` sees the
  result.
- A session that another calls as a function runs alone.
"""

import contextvars
import functools
import glob
import json
import os
from collections.abc import Callable
from typing import Any

import nox.sessions
from nox.command import CommandFailed

from single_flight import api

# What nox's command line can change about a session's result.
_SETTINGS = """
    install_only no_install reuse_existing_virtualenvs reuse_venv error_on_missing_interpreters
    error_on_external_run invoked_from default_venv_backend force_venv_backend
    no_venv download_python non_interactive verbose
"""
_flying: contextvars.ContextVar[SessionAdapter | None] = contextvars.ContextVar("flying")


@functools.cache
def intercept_sessions() -> None:
    """nox has no hook for this, so `SessionRunner.execute` is wrapped, if it is what we know."""
    runners: Any = getattr(nox.sessions, "SessionRunner", None)
    execute = getattr(runners, "execute", None)
    known = all(hasattr(runners, name) for name in ("envdir", "friendly_name"))
    if not known or not execute or execute.__code__.co_argcount != 1:
        raise api.UsageError(
            "this release of nox runs sessions in a way that we do not know; "
            "upgrade single-flight, or use `single-flight run -- nox ...`"
        )

    def shared(self: Any) -> Any:
        decorated = _decorated(self.func)
        if decorated is None or not _prerequisites_passed(self):
            return execute(self)
        try:
            self.result = api.fly(SessionAdapter(decorated, execute, self))
        except api.SingleFlightError as error:
            error.report()
            self.result = nox.sessions.Result(self, nox.sessions.Status.FAILED)
        return self.result

    runners.execute = shared


class SessionAdapter(api.Adapter):
    hosted = traceable = True

    def __init__(self, decorated: object, execute: Callable[[Any], Any], runner: Any) -> None:
        task: api.Task = getattr(decorated, api.MARK)
        super().__init__(api.Invocation(task, execute, (runner,), decorated=decorated))
        self._runner = runner
        self._posargs = list(runner.posargs)  # The session may consume them, and they are its own.
        # An `id` hides a parameter's value from the session's name.
        given = [getattr(runner.func, "call_spec", None), runner.func.venv_params]
        self._parameters = json.dumps(given, skipkeys=True, default=_described)
        self._installed = _installed(runner) if runner.global_config.no_install else []
        self._notified: list[list[Any]] = []
        self.entered = False
        self.error: BaseException | None = None
        has_none = runner.func.python is False or runner.func.venv_backend == "none"
        own = () if has_none else (_lock_of(runner, task),)
        options = task.options._replace(lock=(*task.options.lock, *own))
        self.task = task._replace(name=options.name or runner.friendly_name, options=options)

    def arguments(self) -> object:
        runner, func = self._runner, self._runner.func
        own = [func.python, func.venv_backend, func.reuse_venv, self._parameters]
        settings = [getattr(runner.global_config, name, None) for name in _SETTINGS.split()]
        return [runner.friendly_name, self._posargs, own, settings, self._installed]

    def run(self) -> Any:
        manifest = self._runner.manifest
        notify = manifest.notify
        self._notified, self.entered, self.error = [], False, None

        def noted(session: Any, posargs: Any = None) -> Any:
            posargs = None if posargs is None else list(posargs)
            self._notified.append([getattr(session, "friendly_name", session), posargs])
            return notify(session, posargs)

        manifest.notify = noted
        try:
            with _flying.set(self):
                return super().run()
        finally:
            manifest.notify = notify

    def returned(self, value: Any) -> api.Outcome:
        if isinstance(self.error, CommandFailed):
            cause = api.outcome_of(self.error.return_code or 1)
        else:
            cause = super().raised(self.error) if self.error else api.Outcome()
        outcome = cause if cause.why else api.Outcome(0 if value else 1, private=cause.private)
        if isinstance(self.error, ValueError) and self._runner.global_config.no_dependencies:
            outcome = outcome._replace(private="--no-dependencies may have refused its notify()")
        if not self.entered:
            outcome = outcome._replace(unstored="its environment was not made")
        elif self._runner.global_config.install_only:
            outcome = outcome._replace(unstored="it only installed")
        reason = None if value.reason is None else str(value.reason)
        record = {"status": value.status.name, "reason": reason, "notified": self._notified}
        return outcome._replace(value=record)

    def replay(self, value: dict[str, Any]) -> Any:
        if "status" not in value:
            super().replay(value)  # It raises, unless the session is a server that is up.
            return nox.sessions.Result(self._runner, nox.sessions.Status.SUCCESS)
        try:
            for session, posargs in value["notified"]:
                nox.sessions.Session(self._runner).notify(session, posargs)
        except ValueError as refusal:  # This caller has --no-dependencies, as under -j.
            return nox.sessions.Result(self._runner, nox.sessions.Status.FAILED, str(refusal))
        status = nox.sessions.Status[value["status"]]
        return nox.sessions.Result(self._runner, status, value["reason"])


class _Body(api.Adapter):
    """The session's function, inside its flight. nox swallows what it raises, so we note it."""

    bypass = True

    def __init__(self, invocation: api.Invocation, session: SessionAdapter) -> None:
        super().__init__(invocation)
        self._session = session

    def run(self) -> Any:
        self._session.entered = True
        try:
            return super().run()
        except Exception as error:
            self._session.error = error
            raise


def body_adapter(invocation: api.Invocation) -> api.Adapter | None:
    session = _flying.get(None)
    if session and not session.entered and session.invocation.task.name == invocation.task.name:
        return _Body(invocation, session)
    return None


def _decorated(func: object) -> object:
    while func is not None and not hasattr(func, api.MARK):
        func = getattr(func, "func", None)
    return func


def _described(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else type(value).__name__


def _installed(runner: Any) -> list[str]:
    """With -R nothing is installed, so the session runs whatever its virtualenv holds."""
    patterns = ("lib/*/site-packages/*-info", "Lib/site-packages/*-info")
    return sorted(path for each in patterns for path in glob.glob(each, root_dir=runner.envdir))


def _prerequisites_passed(runner: Any) -> bool:
    return runner.global_config.no_dependencies or all(
        each.result for each in runner.get_direct_dependencies()
    )


def _lock_of(runner: Any, task: api.Task) -> str:
    """Calls with other arguments, or under another name, still share the one virtualenv."""
    folder = os.path.realpath(runner.envdir)
    root = api.find_root(os.path.realpath(os.getcwd()), task.folder)
    return f"worktree:{folder}" if folder.startswith(root + os.sep) else folder
