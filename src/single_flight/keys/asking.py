"""Asks the plugins for their parts of a key."""

from typing import Any

from pluggy import HookCaller

from single_flight.model.errors import SingleFlightError, UsageError


def ask(hook: HookCaller, **arguments: object) -> Any:
    """A plugin that fails here stops the call, since the key could miss something without it."""
    try:
        return hook(**arguments)
    except SingleFlightError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(f"a plugin's {hook.name} failed, so nothing ran: {cause}") from error
