"""Takes one object apart into the values that it holds."""

import collections
import contextlib
import contextvars
import functools
import io
import os
import sys
from collections.abc import Buffer
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
)
from typing import Any

import xxhash

MISSING = sentinel("MISSING")
ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, sentinel})
# Modules whose objects are values, which `repr` gives whole.
_VALUES = frozenset({"datetime", "decimal", "fractions", "ipaddress", "uuid", "zoneinfo"})
# Modules whose objects carry output, coordinate threads or describe types.
_MACHINERY = frozenset(
    {"logging", "loguru._logger", "structlog._config", "structlog._base", "rich.console"}
    | {"threading", "_thread", "_abc", "typing", "annotationlib"}
)
_HOLD_DATA = ("Generic", "Protocol", "_local")
_PARTS: dict[type, tuple[str, ...]] = {
    FunctionType: ("__defaults__", "__kwdefaults__"),
    MethodType: ("__func__", "__self__"),
    BuiltinFunctionType: ("__qualname__", "__self__"),
    MethodDescriptorType: ("__qualname__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    slice: ("start", "stop", "step"),
}


def is_machinery(value: object) -> bool:
    if any(value is each for each in (os.environ, sys.__stdout__, sys.__stderr__)):
        return True
    bases = (base for base in type(value).__mro__ if base.__name__ not in _HOLD_DATA)
    return any(base.__module__ in _MACHINERY for base in bases)


def items_of(value: Any) -> list[object] | None:
    """The content of a container or a value. It is None for a type that we do not know."""
    kind = type(value)
    if kind in _PARTS:
        return [getattr(value, name) for name in _PARTS[kind]]
    if kind is CellType:
        with contextlib.suppress(ValueError):  # Not assigned yet.
            return [value.cell_contents]
        return [MISSING]
    if issubclass(kind, dict | frozendict | MappingProxyType):
        return [each for pair in list(value.items()) for each in pair]
    for base in (list, tuple, collections.deque):
        if issubclass(kind, base):
            return list(base.__iter__(value))
    if issubclass(kind, set | frozenset):
        return sorted(value, key=_order)
    for atom in (str, int, float):
        if issubclass(kind, atom):
            return [atom.__repr__(value)]
    return _library_value(value)


def _library_value(value: Any) -> list[object] | None:
    kind = type(value)
    modules = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if "pathlib" in modules and issubclass(kind, os.PathLike):
        return [os.fspath(value)]
    if modules & _VALUES:
        return [repr(value)]
    if "enum" in modules:
        return [value._name_, value._value_]
    if kind.__module__ == "re" and kind.__name__ == "Pattern":
        return [value.pattern, value.flags]
    if kind is contextvars.ContextVar:
        return [value.get(MISSING)]
    with contextlib.suppress(ValueError, TypeError, BufferError):  # Closed, or not of numbers.
        if kind in (io.StringIO, io.BytesIO):
            return [value.getvalue()]
        if issubclass(kind, Buffer):
            with memoryview(value) as view:
                return [view.format, str(view.shape), xxhash.xxh3_128_hexdigest(view.tobytes())]
    return None


def attributes_of(value: object) -> dict[str, object]:
    found: dict[str, object] = {}
    for base in type(value).__mro__:
        for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
            if type(slot) is MemberDescriptorType:
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    with contextlib.suppress(AttributeError, TypeError):
        found |= object.__getattribute__(value, "__dict__")
    return found


def _order(item: object) -> str:
    """A set's own order differs from one process to the next."""
    if type(item) in ATOMS:
        return repr(item)
    parts = items_of(item) or attributes_of(item).values()
    plain = (part for part in parts if type(part) in ATOMS or type(part) is tuple)
    return f"{type(item).__name__} {[_order(part) for part in plain]}"


def without_environment(parts: list[Any]) -> list[object]:
    """Of a dict's keys and values, those that do not copy the environment, if it is such a copy.

    The key has the variables already, and knows which of them count.
    """
    if len(parts) < len(os.environ):
        return parts
    environment, keys = dict(os.environ), parts[::2]
    pairs = zip(keys, parts[1::2], strict=True)
    own = [(k, v) for k, v in pairs if type(v) is not str or environment.get(k) != v]
    if len(keys) - len(own) <= len(environment) / 2:
        return parts
    absent = [(key, MISSING) for key in sorted(environment.keys() - keys)]
    return [each for pair in own + absent for each in pair]
