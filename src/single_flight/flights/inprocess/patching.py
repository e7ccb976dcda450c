"""The one way in which we replace an attribute of someone else's module or class."""

import _thread
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

_lock = _thread.RLock()


class _Patch:
    def __init__(self, original: Any, wrap: Callable[[Any], Any]) -> None:
        self.original, self.wrap, self.users = original, wrap, 0
        self.replacement = wrap(original)
        self.replacement._single_flight_patch = self


@contextlib.contextmanager
def patched(owner: object, name: str, wrap: Callable[[Any], Any]) -> Iterator[Any]:
    """Replace an attribute with `wrap(original)`. Blocks that overlap share one replacement.

    If someone has patched on top of ours, theirs stays and goes on calling ours. So outside a
    flight a replacement must behave as the original does.
    """
    with _lock:
        patch = next((each for each in _layers(owner, name) if each.wrap is wrap), None)
        if not patch:
            patch = _Patch(getattr(owner, name), wrap)
            setattr(owner, name, patch.replacement)
        patch.users += 1
    try:
        yield patch.replacement
    finally:
        with _lock:
            patch.users -= 1
            for top in _layers(owner, name):
                if top.users:
                    break
                setattr(owner, name, top.original)


def _layers(owner: object, name: str) -> Iterator[_Patch]:
    """Our patches of an attribute, from the newest down to the first value that is not ours."""
    value = getattr(owner, name)
    while isinstance(patch := getattr(value, "_single_flight_patch", None), _Patch):
        if patch.replacement is not value:  # `functools.wraps` copied our attribute.
            return
        yield patch
        value = patch.original
