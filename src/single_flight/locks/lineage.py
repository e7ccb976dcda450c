"""Which flights and locks the current code runs inside, across threads and processes."""

import _thread
import contextlib
import contextvars
import os
from collections.abc import Iterator
lazy import threading

VARIABLE = "SINGLE_FLIGHT_INSIDE"

_inherited = tuple(os.environ.get(VARIABLE, "").split())
_known = VARIABLE in os.environ
_entered: contextvars.ContextVar[tuple[str, ...]] = contextvars.ContextVar("single_flight")
_open: dict[str, tuple[str, ...]] = {}  # Each open ticket of this process, with those around it.
_threads: dict[str, int] = {}
_lock = _thread.allocate_lock()


def inside() -> tuple[str, ...]:
    """The tickets around the current code, outermost first. Inherited ones may have ended."""
    return (*_inherited, *own())


def own() -> tuple[str, ...]:
    """Those of them that this process holds."""
    ids = _entered.get(None)
    if ids is None and _open:
        ids = getattr(threading.current_thread(), "_single_flight", ())
    return tuple(id for id in ids or () if id in _open)


def pass_on(thread: threading.Thread) -> None:
    vars(thread)["_single_flight"] = own()


def any_open() -> bool:
    return bool(_open)


def is_known() -> bool:
    """Whether this process has been told what it runs inside, or has found that out."""
    return _known


def adopt(ids: list[str]) -> None:
    """Run inside these tickets, outermost first, as if the variable had named them."""
    global _inherited, _known
    with _lock:
        _inherited, _known = tuple(ids), True


def in_this_thread(id: str) -> bool:
    return _threads.get(id) == _thread.get_ident()


@contextlib.contextmanager
def entered(id: str) -> Iterator[None]:
    """Run the block inside a ticket. `inside_ticket` extends that to what the block starts."""
    with _lock:
        _open[id] = (*own(), id)
        _threads[id] = _thread.get_ident()
        _export()
    try:
        with _entered.set(_open[id]):
            yield
    finally:
        with _lock:
            del _open[id], _threads[id]
            _export()


def _export() -> None:
    # A process has one environment, so it names only what all its threads are inside.
    outer = {id for chain in _open.values() for id in chain[:-1]}
    chains = [chain for id, chain in _open.items() if id not in outer]
    common = [id for id in _open if all(id in chain for chain in chains)]
    if ids := " ".join((*_inherited, *common)):
        os.environ[VARIABLE] = ids
    else:
        os.environ.pop(VARIABLE, None)
