"""Notices that a library reads `sys.argv` during a flight, as click and unittest do."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from single_flight.flights.inprocess.patching import patched

_flights: dict[object, Callable[[], None]] = {}


class _Watched(list[str]):
    def __init__(self, original: list[str]) -> None:
        super().__init__(original)
        self.original = original

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return list, (list.copy(self),)


def _noting(name: str) -> Callable[..., Any]:
    def method(self: _Watched, *args: Any) -> Any:
        program = name == "__getitem__" and args == (0,)
        # multiprocessing only hands the command line on to its workers.
        if not program and sys._getframe(1).f_globals.get("__package__") != "multiprocessing":
            for note in list(_flights.values()):
                note()
        return getattr(list, name)(self, *args)

    return method


for _name in "getitem iter len contains reversed eq ne add repr".split():  # noqa: SIM905
    setattr(_Watched, f"__{_name}__", _noting(f"__{_name}__"))
for _name in ("copy", "count", "index", "pop", "remove"):
    setattr(_Watched, _name, _noting(_name))


def current() -> list[str]:
    """The command line, without counting as a read of it."""
    return list.copy(sys.argv) if isinstance(sys.argv, list) else list(sys.argv)


@contextlib.contextmanager
def watching(note: Callable[[], None]) -> Iterator[None]:
    """Call `note` at each read, by whichever thread."""
    with patched(sys, "argv", _Watched) as watched:
        _flights[token := object()] = note
        try:
            yield
        finally:
            del _flights[token]
            if isinstance(watched.original, list):  # The function may have edited it.
                watched.original[:] = list.copy(watched)
