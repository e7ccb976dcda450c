"""Notices that a library reads `sys.argv` during a flight, as click and unittest do."""

import _thread
import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

_lock = _thread.allocate_lock()
_flights: dict[object, Callable[[], None]] = {}


class _Watched(list[str]):
    original: list[str]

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
    with _lock:
        if type(sys.argv) is list:
            watched = _Watched(sys.argv)
            watched.original, sys.argv = sys.argv, watched
        _flights[token := object()] = note
    try:
        yield
    finally:
        with _lock:
            del _flights[token]
            if not _flights and isinstance(sys.argv, _Watched):
                sys.argv.original[:] = current()
                sys.argv = sys.argv.original
