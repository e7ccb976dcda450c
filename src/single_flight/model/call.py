"""A task, and one call of it."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

from single_flight.model.key import Keys
from single_flight.model.options import Options
from single_flight.model.outcome import Outcome


class Task(NamedTuple):
    name: str
    options: Options
    folder: str  # Where the task is declared. Inputs and outputs are relative to it.
    files: tuple[str, ...] = ()  # The files that define it.
    origin: str = ""  # Where its command is written, for messages.
    may_lack: tuple[str, ...] = ()  # Those of its `outputs` that a flight need not produce.


class Command(NamedTuple):
    """Work that the keeper runs, so it goes on when its leader leaves."""

    argv: Sequence[str]


class Function(NamedTuple):
    """Work that runs in the leader's own process."""

    run: Callable[[], Outcome]
    values: Callable[[], object] = list  # Gives all else in the process that it depends on.
    traceable: bool = False  # It does its work in the processes that it starts.
    parameters: Mapping[str, object] = frozendict()  # Its encoded arguments, by their names.


class Call(NamedTuple):
    """One request for a task. Make one with `Call.of`."""

    task: Task
    work: Command | Function
    arguments: object  # All that tells it from the task's other calls.
    folder: str
    env: frozendict[str, str]
    fresh: bool
    unshared: str  # Why it must run for itself alone, if it must.
    arrived: float
    # The engine fills these in before any hook sees the call.
    root: str = ""  # Its worktree.
    keys: Keys = cast(Keys, None)

    @property
    def options(self) -> Options:
        return self.task.options

    @classmethod
    def of(
        cls,
        task: Task,
        work: Command | Function,
        arguments: object,
        *,
        folder: str | None = None,
        env: Mapping[str, str] | None = None,
        fresh: bool = False,
        unshared: str = "",
    ) -> Call:
        """A call that is made now, by default in this process's folder and environment."""
        env = frozendict(os.environ if env is None else env)
        fresh = fresh or env.get("SINGLE_FLIGHT_FRESH", "") not in ("", "0")
        unshared = unshared or ("" if task.options.join else "join is off")
        if env.get("SINGLE_FLIGHT_LEARN") == "0":
            task = task._replace(options=task.options._replace(learn=False))
        folder = os.path.realpath(folder or os.getcwd())
        return cls(task, work, arguments, folder, env, fresh, unshared, time.time())
