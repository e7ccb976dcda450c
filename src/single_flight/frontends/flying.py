"""Performs a call that an adapter has translated."""

import contextlib
import os
import sys
from typing import Any

from single_flight.flights.inprocess import audit
from single_flight.flights.inprocess.uncaught import reported_if_uncaught
from single_flight.model.adapter import DEFINITION, Adapter
from single_flight.model.encoding import Unstable
from single_flight.model.errors import NoVerdict
from single_flight.model.outcome import Outcome
from single_flight.workspace.switches import disabled
lazy from single_flight.engine.context import open_workspace
lazy from single_flight.engine.perform import perform, runs_plainly
lazy from single_flight.flights.inprocess.patching import patched
lazy from single_flight.frontends.functions.call import FunctionCall
lazy from single_flight.model.carrying import pack, unpack


def fly(adapter: Adapter) -> Any:
    """Reuse, join or run. Returns or raises as the function would."""
    if adapter.bypass or disabled():
        return _run(adapter)
    audit.note_nested_call()
    with reported_if_uncaught(), audit.is_own_work.set(True):
        return _perform(adapter)


def _run(adapter: Adapter) -> Any:
    with contextlib.ExitStack() as undo, audit.is_own_work.set(False):
        for patch in adapter.patches:
            undo.enter_context(patched(*patch))
        return adapter.run()


def _perform(adapter: Adapter) -> Any:
    returned: Any = None
    raised: BaseException | None = None
    leader = os.getpid()

    def work() -> Outcome:
        nonlocal returned, raised
        try:
            returned, raised = _run(adapter), None
        except (Exception, SystemExit) as error:
            raised = error
        outcome = adapter.returned(returned) if raised is None else adapter.raised(raised)
        if os.getpid() != leader:
            _end_forked_child(outcome)
        try:
            return outcome._replace(value=pack(outcome.value))
        except Unstable as error:
            return outcome._replace(value=None, private=f"its return value holds {error}")

    definition = getattr(adapter.invocation.decorated, DEFINITION, None)
    with definition.called() if definition else contextlib.nullcontext():
        workspace = open_workspace(os.path.realpath(os.getcwd()), adapter.task.folder)
        call = FunctionCall(adapter, work, definition, workspace).call
        # A lock that the host has added guards an environment, which it is about to make anew.
        if adapter.task.options.lock == adapter.invocation.task.options.lock and runs_plainly(call):
            return _run(adapter)
        try:
            outcome, ran = perform(call, workspace)
        except NoVerdict as error:
            raise error from raised
    if not ran:
        return adapter.replay(unpack(outcome.value) or {"returned": None})  # A server has none yet.
    if raised is not None:
        raise raised
    return returned


def _end_forked_child(outcome: Outcome) -> None:
    """If the child returned, it would give the flight its own verdict and release the locks."""
    if trace := (outcome.value or {}).get("traceback"):
        print(trace, file=sys.stderr)
    sys.stdout.flush()
    os._exit(outcome.status)
