"""The whole contract between the core and its plugins. The built-in features use no other.

A plugin is a module in the entry-point group `single_flight`. It implements any of these hooks,
marked with `single_flight.api.hookimpl`, and takes only the arguments that it needs.
"""

from typing import Any
lazy from collections.abc import Callable, Mapping, Sequence

import pluggy

lazy from single_flight.adapter import Adapter, Invocation
lazy from single_flight.config import Config
lazy from single_flight.flights.keeper import Landing
lazy from single_flight.keys.key import Key
lazy from single_flight.latch import Latch
lazy from single_flight.locks.turn import Turn
lazy from single_flight.model import Answer, Call, Event, Facts, Finding

hookspec = pluggy.HookspecMarker("single_flight")
hookimpl = pluggy.HookimplMarker("single_flight")


# The three questions. Each gives an answer to call, or None to leave the question to others.


@hookspec(firstresult=True)
def single_flight_reuse(call: Call, key: Key) -> Answer | None:
    """Is there a fresh result for exactly this call?"""


@hookspec(firstresult=True)
def single_flight_join(call: Call, key: Key) -> Answer | None:
    """Is exactly this call running now? A waiter asks this many times a second."""


@hookspec(firstresult=True)
def single_flight_run(call: Call, key: Key, turn: Turn) -> Answer | None:
    """Run alone. The turn holds all of the call's locks until the answer returns."""


@hookspec
def single_flight_store(call: Call, key: Key, landing: Landing) -> str | None:
    """Keep a result that may be reused, or say why not. The locks are still held."""


# Hosts.


@hookspec(firstresult=True)
def single_flight_decorate(target: object, wrap: Callable[[Any], Any]) -> object | None:
    """If `target` is the host's own object, `wrap` the function inside it and return it.

    Decorating must be cheap, so this is asked only of plugins whose entry point is named after a
    module that is already imported.
    """


@hookspec(firstresult=True)
def single_flight_adapt(invocation: Invocation) -> Adapter | None:
    """Translate a call of a decorated function, if it comes from this plugin's host."""


@hookspec(firstresult=True)
def single_flight_name(argv: Sequence[str], env: Mapping[str, str]) -> str | None:
    """Name a command that has no `name`. The core adds its folder."""


@hookspec(firstresult=True)
def single_flight_killed(call: Call, status: int, tail: bytes) -> int | None:
    """The signal behind a command's failure, where a launcher shows it only in its last output."""


# The key.


@hookspec
def single_flight_environment(call: Call, env: dict[str, str]) -> None:
    """Remove or normalise variables in the copy of the environment that goes into the key."""


@hookspec
def single_flight_key(call: Call) -> Facts | None:
    """Add to the toolchain: whatever, besides files and variables, can change a result."""


@hookspec(firstresult=True)
def single_flight_inputs(call: Call, entry: str) -> list[str] | None:
    """Expand an entry of `inputs`, such as `tsconfig:tsconfig.json`, into paths and globs."""


# Locks and history.


@hookspec(firstresult=True)
def single_flight_latch(config: Config, address: str) -> Latch | None:
    """Provide the latch for an address: a path in a state folder, or `team:NAME`."""


@hookspec
def single_flight_observe(call: Call, event: Event) -> None:
    """Hear of each call and each flight as it ends. A flight ends in its keeper's process."""


@hookspec
def single_flight_findings(root: str, config: Config) -> list[Finding] | None:
    """Tell `single-flight doctor` what is wrong in a worktree, and change nothing."""
