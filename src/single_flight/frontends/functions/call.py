"""A function's call, with all in its process that tells it from other calls."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from single_flight.flights.inprocess import command_line
from single_flight.frontends.functions.definition import Definition
from single_flight.keys import loaded
from single_flight.model.adapter import Adapter
from single_flight.model.call import Call, Function
from single_flight.model.encoding import Unstable, encode
from single_flight.model.outcome import Outcome
from single_flight.tree.content import file_digest
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_READS_ARGV = frozenset(
    {"argv", "orig_argv", "parse_args", "parse_known_args", "parse_intermixed_args"}
)
_SETS_VARIABLES = frozenset({"environ", "putenv", "load_dotenv"})


class FunctionCall:
    """Only a flight shows that a library reads `sys.argv`, or that outside source is imported.

    Such a flight is not shared. What it showed is saved, and counts in the task's later keys.
    """

    def __init__(
        self,
        adapter: Adapter,
        run: Callable[[], Outcome],
        definition: Definition | None,
        workspace: Workspace,
    ) -> None:
        self._task, self._workspace = adapter.task, workspace
        self._run, self._arguments, self._reach = run, adapter.arguments, None
        self._values: object = None
        self._argv = command_line.current()
        self._counts_argv = False
        self._sources: dict[str, str] = {}
        self._imported_late: list[str] = []
        self._encoded: object = None
        unshared = ""
        try:
            self._encoded = encode(self._arguments())
        except Unstable as error:
            unshared = f"an argument is {error}"
        try:
            if definition and not unshared:
                self._reach, identities = definition.look()
                self._values = [self._reach.words, identities]
                unseen = bool(self._reach.opaque) and not adapter.hosted
                self._counts_argv = unseen or bool(self._reach.mentioned & _READS_ARGV)
        except Unstable as error:
            unshared = str(error)
        except Exception as error:  # Such as a proxy that is not bound, or a race with a thread.
            unshared = f"looking at a value that it uses raised {type(error).__name__}"
        work = Function(
            self._watched_run, self._counted_values, adapter.traceable, _parameters(adapter)
        )
        self.call = Call.of(self._task, work, self._encoded, unshared=unshared)

    def _counted_values(self) -> object:
        """Asked for each key, since a flight that we waited for may have saved more."""
        records = (state.load(path) or {} for path in self._record_paths())
        learned = next(filter(None, records), {})
        self._counts_argv |= bool(learned.get("argv"))
        argv = [*map(os.path.basename, self._argv[:1]), *self._argv[1:]]
        self._imported_late = learned.get("sources", [])
        self._sources = _digests({*self._outside_sources(), *self._imported_late})
        search = loaded.search_path() if self._imported_late else None
        return [self._values, self._counts_argv and argv, self._sources, search]

    def _record_paths(self) -> list[str]:
        name = state.digest([self._workspace.repository, self._task.name])
        return [f"{folder}/functions/{name}" for folder in self._workspace.shared]

    def _outside_sources(self) -> set[str]:
        reached = self._reach.files if self._reach else ()
        return loaded.outside_sources(self._workspace.root, reached) - set(self._task.files)

    def _watched_run(self) -> Outcome:
        if self.call.unshared or self._task.options.port:
            return self._run()
        early = self._change()  # Another thread may have made one while we waited.
        before = self._process_state()
        reads: set[bool] = set()
        with command_line.watching(lambda: reads.add(True)):
            outcome = self._run()
        after = self._process_state()
        changed = early or self._change() or next((k for k in before if before[k] != after[k]), "")
        unforeseen = self._learn(bool(reads))
        private = outcome.private or (changed and f"{changed} changed while it ran") or unforeseen
        return outcome._replace(private=private)

    def _change(self) -> str:
        try:
            if repr(encode(self._arguments())) != repr(self._encoded):
                return "an argument"
            return self._reach.change() if self._reach else ""
        except Exception:  # It could be read when the call arrived.
            return "a value"

    def _process_state(self) -> dict[str, Any]:
        """What a function can change for its caller besides values."""
        # Libraries set variables for themselves, which a caller that does not run never misses.
        sets = self._reach and self._reach.mentioned & _SETS_VARIABLES
        variables = {k: v for k, v in os.environ.items() if sets and "SINGLE_FLIGHT" not in k}
        folder = os.path.exists(os.curdir) and os.stat(os.curdir).st_ino
        return {"the environment": variables, "the folder": folder}

    def _learn(self, read_argv: bool) -> str:
        """What the flight depended on that its key lacks."""
        new = sorted(self._outside_sources() - self._sources.keys())
        if new or (read_argv and not self._counts_argv):
            argv, sources = read_argv or self._counts_argv, sorted({*self._imported_late, *new})
            any(
                state.save(path, {"argv": argv, "sources": sources})
                for path in self._record_paths()
            )
            what = f"imported {new[0]}" if new else "read the command line"
            return f"it {what}, which counts from now on"
        now = _digests(set(self._sources))
        return next((f"{p} changed while it ran" for p in now if now[p] != self._sources[p]), "")


def _digests(paths: set[str]) -> dict[str, str]:
    return {path: file_digest(path).hex() for path in sorted(paths)}


def _parameters(adapter: Adapter) -> dict[str, object]:
    found = {}
    for name, value in adapter.invocation.bound().items():
        with contextlib.suppress(Unstable):  # Such as a host's context.
            found[name] = encode(value)
    return found
