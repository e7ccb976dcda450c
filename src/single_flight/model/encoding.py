"""Values as JSON, where that loses nothing."""

import enum
import json
import os
import sys
from collections.abc import Callable


class Unstable(Exception):
    """A value that may mean something else in another process. The message names its type."""


def encode(value: object, text: Callable[[str], str] = str, depth: int = 0) -> object:
    """JSON that is equal only for values of equal type and content. `text` adjusts each string."""
    kind = type(value)
    if depth > 50:
        raise Unstable("a value that is nested too deeply")
    if kind is str:
        return text(str(value))
    if value is None or kind in (bool, float):
        return value
    if isinstance(value, enum.Enum):
        return {"enum": [kind.__qualname__, value.name, repr(value.value)]}
    if isinstance(value, int) and kind is int:
        return {"int": hex(value)}
    if isinstance(value, os.PathLike):
        return {"path": text(os.fsdecode(value))}
    if isinstance(value, sentinel):  # Two of one name differ in the variables that hold them.
        held = getattr(sys.modules.get(value.__module__), "__dict__", {})
        names = [name for name, each in held.items() if each is value]
        return {"sentinel": [value.__module__, value.__name__, *names]}
    if getattr(value, "__dict__", None):  # A subclass, with more to it than its items.
        raise Unstable(f"a {kind.__qualname__}, which has no stable encoding")
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, list | tuple):
        return {kind.__qualname__: [encode(item, text, depth + 1) for item in value]}
    if isinstance(value, set | frozenset):
        return {"set": sorted(json.dumps(encode(item, text, depth + 1)) for item in value)}
    if isinstance(value, dict | frozendict):
        return {kind.__qualname__: encode(list(value.items()), text, depth + 1)}
    raise Unstable(f"a {kind.__qualname__}, which has no stable encoding")
