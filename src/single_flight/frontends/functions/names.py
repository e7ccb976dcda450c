"""The names that a function's bytecode uses."""

import functools
import itertools
from opcode import opmap
from types import CodeType
from typing import NamedTuple

_GLOBAL, _ATTRIBUTE, _IMPORT = opmap["LOAD_GLOBAL"], opmap["LOAD_ATTR"], opmap["IMPORT_NAME"]
_NAMED = {
    opmap[name]
    for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
}
_CELLS = {number for name, number in opmap.items() if name.endswith("_DEREF")}
_ADDS = ("append", "appendleft", "extend", "add", "update")


class Names(NamedTuple):
    variables: tuple[str, ...]  # Its globals, and the variables that it closes over.
    only_filled: frozenset[str]  # Those that it never reads, but only adds to.
    mentioned: frozenset[str]  # Any word that may name an attribute.
    imported: tuple[str, ...]  # Modules, without the dots of a relative import.


@functools.cache
def names_in(code: CodeType) -> Names:
    """This includes the functions and classes that are defined inside it."""
    read, filled, imported = set[str](), set[str](), set[str]()
    mentioned = {*code.co_names, *_texts(code.co_consts)}
    local = list(dict.fromkeys((*code.co_varnames, *code.co_cellvars))) + list(code.co_freevars)
    steps = [*_instructions(code), (0, 0)]
    for (operation, argument), (following, attribute) in itertools.pairwise(steps):
        if operation == _IMPORT:
            imported.add(code.co_names[argument >> 2])
        if operation == _GLOBAL:
            name = code.co_names[argument >> 1]
        elif operation in _NAMED:
            name = code.co_names[argument]
        elif operation in _CELLS and local[argument] in code.co_freevars:
            name = local[argument]
        else:
            continue
        adds = following == _ATTRIBUTE and code.co_names[attribute >> 1] in _ADDS
        (filled if adds else read).add(name)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = names_in(constant)
            outer = set(inner.variables) - set(code.co_cellvars).intersection(constant.co_freevars)
            read |= outer - inner.only_filled
            filled |= outer & inner.only_filled
            mentioned |= inner.mentioned
            imported.update(inner.imported)
    variables = tuple(sorted(read | filled))
    return Names(variables, frozenset(filled - read), frozenset(mentioned), tuple(sorted(imported)))


def _texts(constants: tuple[object, ...]) -> list[str]:
    flat = (each for one in constants for each in (one if isinstance(one, tuple) else [one]))
    return [each for each in flat if isinstance(each, str)]


def _instructions(code: CodeType) -> list[tuple[int, int]]:
    """`dis` would take ten times as long, and a call may reach much of a project."""
    found, high = [], 0
    for operation, low in itertools.batched(code.co_code, 2, strict=True):
        if operation == opmap["EXTENDED_ARG"]:
            high = (high | low) << 8
        elif operation:  # Zero is the interpreter's cache.
            found.append((operation, high | low))
            high = 0
    return found
