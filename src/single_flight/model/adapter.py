"""Translates between a function's call and the protocol. Hosts subclass `Adapter`."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
lazy import traceback

from single_flight.model.call import Task
from single_flight.model.encoding import Unstable
from single_flight.model.errors import FlightFailed, SingleFlightError
from single_flight.model.outcome import Outcome, outcome_of

MARK = "__single_flight__"  # The attribute of a decorated function that holds its `Task`.
DEFINITION = "__single_flight_definition__"


class Invocation(NamedTuple):
    """One call of a decorated function."""

    task: Task
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = frozendict()
    decorated: object = None  # What bears the `MARK`. The values that it can reach count.

    def bound(self) -> dict[str, Any]:
        """The arguments by name, with their defaults."""
        # A decorator between us and the function may take other arguments than it does.
        for follow in (True, False):
            signature = inspect.signature(
                self.function, follow_wrapped=follow, annotation_format=Format.FORWARDREF
            )
            try:
                bound = signature.bind(*self.args, **self.kwargs)
            except TypeError:
                continue
            bound.apply_defaults()
            return dict(bound.arguments)
        raise Unstable("not what the function takes")


class Adapter:
    """The adapter of a plain function."""

    bypass = False  # Just run, as in a dry run: no lock, nothing shared and nothing stored.
    hosted = False  # The command line belongs to a host, and `arguments` has the task's part.
    traceable = False  # The task does its work in the processes that it starts.
    # While the task runs, each `(owner, name, wrap)` replaces an attribute with `wrap(original)`.
    patches: Sequence[tuple[object, str, Callable[[Any], Any]]] = ()

    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self.task = invocation.task

    def arguments(self) -> object:
        """All that tells this call from the task's others."""
        return self.invocation.bound()

    def run(self) -> Any:
        return self.invocation.function(*self.invocation.args, **self.invocation.kwargs)

    def returned(self, value: Any) -> Outcome:
        """The outcome of a run that returned. Its `value` is what `replay` will get."""
        return Outcome(value={"returned": value})

    def raised(self, error: BaseException) -> Outcome:
        """The same for a run that raised."""
        if isinstance(error, SystemExit):
            code = error.code if isinstance(error.code, int | None) else str(error.code)
            outcome = outcome_of(code) if isinstance(code, int) else Outcome(int(bool(code)))
            if code == -1:  # Nearly always a failure, though a child that SIGHUP ends gives it too.
                outcome = Outcome(255, unstored="exit -1 may stand for a kill")
            return outcome._replace(value={"exit": code})
        if isinstance(error, MemoryError):
            return Outcome(1, private="it ran out of memory")
        if isinstance(error, SingleFlightError) and not isinstance(error, FlightFailed):
            return Outcome(error.status, private="a call inside it had no verdict")
        subprocess = sys.modules.get("subprocess")
        if subprocess and isinstance(error, subprocess.CalledProcessError):
            outcome = outcome_of(error.returncode)
            if outcome.verdict != "failed":
                return outcome
        trace = error.__traceback__
        while trace and trace.tb_next and trace.tb_frame.f_code.co_name in ("run", "_run", "work"):
            trace = trace.tb_next
        text = "".join(traceback.format_exception(type(error), error, trace))
        return Outcome(1, value={"traceback": text.rstrip()})

    def replay(self, value: dict[str, Any]) -> Any:
        """Return or raise for a caller that did not run, as the leader's run did."""
        if "exit" in value:
            raise SystemExit(value["exit"])
        if "traceback" in value:
            raise FlightFailed(value["traceback"])
        return value["returned"]
