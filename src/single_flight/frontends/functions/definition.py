"""What tells a decorated function from any other: its file, and the values that it can reach."""

import contextlib
import inspect
import os
from collections.abc import Iterator
from types import CodeType
from typing import Any, Self

lazy from single_flight.frontends.functions.reach import Reach

_PROCESS = os.urandom(8).hex()
_kept_alive: dict[int, object] = {}  # So that no other object gets the same id.
_first_seen: dict[CodeType, set[int]] = {}  # The opaque objects of each function's first call.


class Definition:
    def __init__(self, function: Any) -> None:
        self._function = function
        self._inner = inspect.unwrap(function)
        file = os.path.realpath(self._inner.__code__.co_filename)
        self.files = (file,) if os.path.isfile(file) else ()
        self.folder = os.path.dirname(file) if self.files else os.path.realpath(os.getcwd())
        self._calls: list[None] = []  # One for each call in progress.
        self._filled: list[Any] = []  # The containers that the function only adds to.
        self._last_lengths: list[int] = []  # Their lengths when the last call ended.
        self._epoch = os.urandom(8).hex()  # It changes when someone else changes those.

    def __deepcopy__(self, _: object) -> Self:
        """nox copies a session's function with its attributes."""
        return self

    def look(self) -> tuple[Reach, list[object]]:
        """The values as they are now, and what limits the call to this process, if anything."""
        reach = Reach(self._function, self._inner)
        opaque = set(map(id, reach.opaque))
        _kept_alive.update(
            (id(each), each) for each in (*reach.opaque, *reach.enclosed, *reach.filled)
        )
        replaced = opaque - _first_seen.setdefault(self._inner.__code__, opaque)
        own: list[object] = [*sorted(replaced), *map(id, reach.enclosed), *map(id, reach.filled)]
        if reach.filled:
            # What an earlier call added is still there for this one, unless someone took it out.
            if len(self._calls) == 1 and self._last_lengths not in ([], _lengths(reach.filled)):
                self._epoch = os.urandom(8).hex()
            self._filled = reach.filled
            own.append(self._epoch)
        return reach, [_PROCESS, os.getpid(), *own] if own else []

    @contextlib.contextmanager
    def called(self) -> Iterator[None]:
        self._calls.append(None)
        try:
            yield
        finally:
            self._last_lengths = _lengths(self._filled)
            self._calls.pop()


def _lengths(containers: list[Any]) -> list[int]:
    return [len(each) for each in containers]
