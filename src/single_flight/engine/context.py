"""What every step of one call works with."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pluggy import HookRelay

from single_flight.engine import registry
from single_flight.keys import environment
from single_flight.keys.conduct import writing_word
from single_flight.keys.reader import KeyReader, Recalled
from single_flight.keys.sources import ASSUMED
from single_flight.model.call import Call
from single_flight.model.config import Config
from single_flight.model.errors import UsageError, suggest
from single_flight.model.key import Read
from single_flight.model.latch import Latch
from single_flight.model.result import Store
from single_flight.results.local import LocalStore
from single_flight.workspace.config import load_config
from single_flight.workspace.folders import Workspace
from single_flight.workspace.worktree import find_root
lazy from single_flight.keys.landmarks import landmarks_of

MOST_OFFERS = 1000  # Taken from one plugin's list, which may never end.


class Context(NamedTuple):
    call: Call
    workspace: Workspace
    keys: KeyReader
    hook: HookRelay
    stores: list[Store]
    say: Callable[[str], None]
    faults: list[str]  # What plugins have raised. Only the first is told.

    @property
    def uploads_to(self) -> list[Store]:
        return [s for s in self.stores if s.remote and not getattr(s, "read_only", False)]

    @contextlib.contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """A plugin that only offers to save a run costs that run when it fails, and one line."""
        try:
            yield
        except Exception as error:
            self.faults.append(cause_of(error))
            if len(self.faults) == 1:
                self.say(f"{what} failed, so the call goes on without it: {self.faults[0]}")


def prepared(call: Call, say: Callable[[str], None]) -> Call:
    """The call with only the variables that it passes, and with no `reuse` if it changes files."""
    options = call.options
    if options.pass_env is not None:
        call = call._replace(env=environment.passed(call.env, options.pass_env))
    if options.reuse and (flag := writing_word(call)):
        say(f"{call.task.name} is not reused, as {flag} changes files")
        options = options._replace(reuse=0, reuse_failures=False)
    return call._replace(task=call.task._replace(options=options))


def open_context(
    call: Call, workspace: Workspace, say: Callable[[str], None], recalled: Recalled | None = None
) -> Context:
    hook = registry.hooks()
    keys = KeyReader(call, workspace, hook, recalled)
    context = Context(keys.call, workspace, keys, hook, [], say, [])
    if call.options.reuse and not call.unshared:
        with context.surviving("a store"):
            found = hook.single_flight_store(
                call=keys.call,
                workspace=workspace,
                is_current=lambda digest: not keys.check([Read(ASSUMED, "", digest)]),
            )
            context.stores.extend(sorted(found, key=lambda store: bool(store.remote)))
        if context.faults:  # The local store must still hear of a failure that disproves a pass.
            context.stores.append(LocalStore(workspace))
    if any(store.remote for store in context.stores):
        workspace.landmarks |= landmarks_of(call)
    return context


def cause_of(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or f"{type(error).__name__}: {error}"


def open_workspace(
    folder: str, declared_in: str | None = None, config: Config | None = None, create: bool = True
) -> Workspace:
    """The worktree around a folder, with the latches that its config asks for."""
    settings = config or load_config(folder)
    provide = registry.hooks().single_flight_latch

    def latch(address: str, locks: str = settings.locks) -> Latch:
        found: Latch | None = provide(config=settings._replace(locks=locks), address=address)
        if found is None and address.startswith("team:"):
            raise UsageError(f"no plugin provides lock {address}, so nothing ran")
        if found is None:
            hint = suggest(settings.locks, ["kernel", "directory"])
            raise UsageError(f"config: no plugin provides locks = {settings.locks!r}; {hint}")
        return found

    return Workspace(find_root(folder, declared_in or folder), settings, latch, create)
