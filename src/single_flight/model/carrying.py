"""Carries a return value to other callers as JSON. Reading it builds only the types named here.

Plain data is `None`, booleans, numbers, text, bytes, paths, dates, times, UUIDs and ranges, and
lists, tuples, sets, frozensets, dicts, frozendicts and counters of these. The user's classes are
not, named tuples and enums included. In another worktree, paths and text name that worktree, and
bytes stay as they are.
"""

import importlib
import math
import operator
from collections.abc import Callable
from typing import Any

from single_flight.model.encoding import Unstable


def _from_iso(kind: Any, text: Any) -> object:
    return kind.fromisoformat(text)


def _from_hex(kind: Any, text: str) -> object:
    return kind.fromhex(text)


def _from_parts(kind: Any, parts: list[int]) -> object:
    return kind(*parts)


def _pairs(value: Any) -> list[list[object]]:
    return [list(pair) for pair in value.items()]


_PATHS = ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath")
# For each type, how to take a value apart and how to make it again. Bytes go as hexadecimal, so
# that no path in them is rewritten for another worktree.
_TYPES: dict[str, tuple[Callable[[Any], object], Callable[[Any, Any], object]]] = {
    **dict.fromkeys(
        ("builtins.tuple", "builtins.set", "builtins.frozenset"), (list, operator.call)
    ),
    **dict.fromkeys(
        ("builtins.dict", "builtins.frozendict", "collections.OrderedDict", "collections.Counter"),
        (_pairs, lambda kind, pairs: kind(dict(pairs))),
    ),
    **dict.fromkeys(
        ("builtins.bytes", "builtins.bytearray"), (lambda value: value.hex(), _from_hex)
    ),
    **dict.fromkeys(("datetime.date", "datetime.time", "datetime.datetime"), (str, _from_iso)),
    **dict.fromkeys((f"pathlib.{name}" for name in _PATHS), (str, operator.call)),
    **dict.fromkeys(("decimal.Decimal", "fractions.Fraction", "uuid.UUID"), (str, operator.call)),
    **dict.fromkeys(("builtins.float", "builtins.complex"), (str, operator.call)),
    "builtins.int": (hex, lambda _, text: int(text, 16)),
    "builtins.range": (lambda value: [value.start, value.stop, value.step], _from_parts),
    "datetime.timedelta": (
        lambda value: [value.days, value.seconds, value.microseconds],
        _from_parts,
    ),
    "types.SimpleNamespace": (vars, operator.call),
}


def pack(value: Any, depth: int = 0) -> object:
    """Raises `Unstable` unless `unpack` will give a value of the same types and content."""
    kind = type(value)
    if depth > 100:
        raise Unstable("a value that is nested too deeply")
    if value is None or kind in (bool, str):
        return value
    if (kind is int and value.bit_length() < 64) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [pack(item, depth + 1) for item in value]
    name = f"{kind.__module__}.{kind.__qualname__}"
    if name not in _TYPES:
        raise Unstable(f"a {kind.__qualname__}")
    take_apart, make = _TYPES[name]
    content = take_apart(value)
    if make is _from_iso and repr(make(kind, content)) != repr(value):
        raise Unstable(f"a {kind.__qualname__} with a named time zone")
    return {name: pack(content, depth + 1)}


def unpack(packed: Any) -> Any:
    if isinstance(packed, list):
        return [unpack(item) for item in packed]
    if not isinstance(packed, dict):
        return packed
    [(name, content)] = packed.items()
    make = _TYPES[name][1]
    module, _, kind = name.partition(".")
    return make(getattr(importlib.import_module(module), kind), unpack(content))
