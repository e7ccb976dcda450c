"""Has a program that does not catch our error end with its one line and its exit status."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from single_flight.model.errors import SingleFlightError
lazy from single_flight.flights.inprocess.patching import patched

_until_exit = contextlib.ExitStack()  # Nothing tells us whether the error was caught.


@contextlib.contextmanager
def reported_if_uncaught() -> Iterator[None]:
    try:
        yield
    except SingleFlightError:
        if getattr(sys.excepthook, "__module__", None) != __name__:
            _until_exit.close()
            _until_exit.enter_context(patched(sys, "excepthook", _reporting))
        raise


def _reporting(previous: Callable[..., Any]) -> Callable[..., None]:
    def hook(kind: type[BaseException], error: BaseException, trace: object) -> None:
        if isinstance(error, SingleFlightError) and not hasattr(sys, "ps1"):
            sys.exit(error.report())
        previous(kind, error, trace)

    return hook
