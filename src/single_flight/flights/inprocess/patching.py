"""The one way in which we replace an attribute of someone else's module or class."""

import _thread
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

_lock = _thread.RLock()
_in_force: dict[object, _Patch] = {}


class _Patch:
    def __init__(self, original: Any, wrap: Callable[[Any], Any]) -> None:
        self.original, self.replacement, self.users = original, wrap(original), 0
        self.replacement._single_flight_patch = self


@contextlib.contextmanager
def patched(owner: object, name: str, wrap: Callable[[Any], Any]) -> Iterator[Any]:
    """Replace an attribute with `wrap(original)`. Blocks that overlap share one replacement.

    If someone has patched on top of ours, theirs stays and goes on calling ours. So outside a
    flight a replacement must behave as the original does.
    """
    key = (owner, name, wrap)
    with _lock:
        if not (patch := _in_force.get(key)):
            patch = _in_force[key] = _Patch(getattr(owner, name), wrap)
            setattr(owner, name, patch.replacement)
        patch.users += 1
    try:
        yield patch.replacement
    finally:
        with _lock:
            patch.users -= 1
            if not patch.users:
                del _in_force[key]
                _remove_unused(owner, name)


def _remove_unused(owner: object, name: str) -> None:
    while True:
        current = getattr(owner, name)
        patch = getattr(current, "_single_flight_patch", None)
        # `functools.wraps` copies our attribute to other people's wrappers.
        if not isinstance(patch, _Patch) or patch.replacement is not current or patch.users:
            return
        setattr(owner, name, patch.original)
