"""The whole contract between the core and its plugins. The built-in features use no other.

A plugin is a module in the entry-point group `single_flight`. It implements any of these hooks,
marked with `single_flight.api.hookimpl`, and takes only the arguments that it needs.
What it knows of launchers and other programs is plain data: see `single_flight.api.Tools`.

Plugins supply storage and facts, and only the core decides. It checks that a result is fresh, that
a flight covers the call, and `--fresh` and `join = false`, so no plugin can get them wrong.
"""

lazy from collections.abc import Callable, Iterable, Mapping, Sequence
lazy from typing import Any

import pluggy

lazy from single_flight.model.adapter import Adapter, Invocation
lazy from single_flight.model.call import Call, Command, Function
lazy from single_flight.model.config import Config
lazy from single_flight.model.events import Event, Finding
lazy from single_flight.model.key import Facts, Key
lazy from single_flight.model.latch import Latch
lazy from single_flight.model.miss import Miss
lazy from single_flight.model.result import Running, Store, Stored
lazy from single_flight.model.sources import Source, Tracer
lazy from single_flight.workspace.folders import Workspace

hookspec = pluggy.HookspecMarker("single_flight")
hookimpl = pluggy.HookimplMarker("single_flight")


# The three questions. None leaves a question to other plugins, and a `Miss` says no, with a reason.


@hookspec(firstresult=True)
def single_flight_reuse(
    call: Call, key: Key, stores: Sequence[Store]
) -> Iterable[Stored] | Miss | None:
    """Which results may answer this call? Newest first; by default, all with its identity."""


@hookspec(firstresult=True)
def single_flight_join(
    call: Call, key: Key, workspace: Workspace
) -> Iterable[Running] | Miss | None:
    """Which flights may answer it? A waiter asks this many times a second."""


@hookspec(firstresult=True)
def single_flight_run(call: Call, key: Key) -> Command | Function | None:
    """What shall run, now that the call has its turn? By default, `call.work`."""


# What a result depends on, and where it is kept.


@hookspec
def single_flight_store(
    call: Call, workspace: Workspace, is_current: Callable[[str], bool]
) -> Store | None:
    """Provide a store for a call that has `reuse`. Each result is put in every store.

    Once results are asked for, `is_current` says of the digest of a result's first read whether the
    worktree is as it was then. If not, and that read's source is `assumed`, the result is stale.
    """


@hookspec
def single_flight_source(call: Call, workspace: Workspace) -> Source | None:
    """Provide a source of reads."""


@hookspec(firstresult=True)
def single_flight_tracer(call: Call, workspace: Workspace) -> Tracer | Miss | None:
    """Provide a tracer for a flight that is about to start, so that its reads are not assumed."""


@hookspec
def single_flight_environment(call: Call, env: dict[str, str]) -> None:
    """Remove or normalise variables in the copy of the environment that goes into the identity."""


@hookspec
def single_flight_key(call: Call) -> Facts | None:
    """Add to the identity: whatever always counts, besides the call's words and variables."""


@hookspec
def single_flight_packages(call: Call) -> Facts | None:
    """Add to the assumed reads: what is installed, and other files that a trace would show."""


@hookspec(firstresult=True)
def single_flight_inputs(call: Call, entry: str) -> list[str] | None:
    """Expand an entry of `inputs`, such as `tsconfig:tsconfig.json`, into paths and globs."""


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
def single_flight_killed(call: Call, status: int, tail: bytes) -> int | str | None:
    """The signal behind a command's failure, where a launcher shows it only in its last output.

    If the failure only may be a kill, return the reason in words. It is then not stored.
    """


# Locks and history.


@hookspec(firstresult=True)
def single_flight_latch(config: Config, address: str) -> Latch | None:
    """Provide the latch for an address: a path in a state folder, or `team:NAME`."""


@hookspec
def single_flight_observe(call: Call, event: Event, workspace: Workspace) -> None:
    """Hear of each call and each flight as it ends. A flight ends in its keeper's process."""


@hookspec
def single_flight_findings(
    root: str, config: Config, tails: Mapping[str, bytes]
) -> list[Finding] | None:
    """Tell `single-flight doctor` what is wrong. `tails` has the end of each task's last log."""
