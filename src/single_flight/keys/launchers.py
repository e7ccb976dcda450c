"""Sees through the programs that only start another: `npx tsc -b` runs `tsc -b`."""

import os
from functools import cache
lazy from typing import Any

from single_flight.model.errors import UsageError
from single_flight.system import discovery


@cache
def declared(field: str) -> list[Any]:
    """What each plugin gives for a field of `Tools`."""
    values = []
    for name, target in discovery.entry_points(discovery.TOOLS).items():
        try:
            tools: Any = discovery.load(target)
            values.append(tools.get(field))
        except Exception as error:  # Without it, the key could miss something.
            raise UsageError(f"plugin {name} ({target}) cannot load: {error}") from error
    return [value for value in values if value]


@cache
def table(field: str) -> dict[str, Any]:
    return {name: value for entries in declared(field) for name, value in entries.items()}


@cache
def listed(field: str) -> list[str]:
    return " ".join(declared(field)).split()


def program_name(word: str) -> str:
    """A program as people call it: no folder, and no Windows suffix."""
    name = word.replace("\\", "/").rpartition("/")[2]
    stem, suffix = os.path.splitext(name)
    name = stem if suffix.lower() in (".exe", ".cmd", ".bat") else name
    return str(table("aliases").get(name, name))


def program_family(word: str) -> str:
    """The one name for all spellings of a program: `.venv/bin/python3.12` is `python`."""
    name, families = program_name(word), table("families")
    return str(families.get(name) or families.get(_any_version(name), name))


def is_interpreter(name: str) -> bool:
    return name in listed("interpreters") or _any_version(name) in listed("interpreters")


def after_options(program: str, words: list[str]) -> list[str]:
    """The words from the first that is neither an option of `program` nor an option's value."""
    valued = table("launchers").get(program, "").split()
    at = 0
    while at < len(words) and words[at].startswith("-"):
        if words[at] == "--":
            return words[at + 1 :]
        at += 2 if words[at] in valued else 1
    return words[at:]


def launched(argv: list[str]) -> list[str]:
    """The command that `argv` starts if it is a launcher, and otherwise nothing."""
    program, words = program_family(argv[0]), argv[1:]
    if program not in table("launchers"):
        return []
    rest = after_options(program, _after_subcommand(program, words))
    if program in listed("take_an_operand"):
        rest = after_options(program, rest[1:])
    while program in listed("take_assignments") and rest and "=" in rest[0]:
        rest = rest[1:]
    if program in listed("take_a_version") and rest and "/" not in rest[0]:
        rest = [rest[0].partition("@")[0].partition("==")[0], *rest[1:]]
    correct = table("corrections").get(program)
    return correct(words, rest) if correct else rest


def innermost(argv: list[str]) -> list[str]:
    """The command that is left once every launcher is taken off."""
    while inner := launched(argv):
        argv = inner
    return argv


def _after_subcommand(program: str, words: list[str]) -> list[str]:
    rest = after_options(program, words)
    for subcommand in map(str.split, table("subcommands").get(program, ("",))):
        if rest[: len(subcommand)] == subcommand:
            return rest[len(subcommand) :] if subcommand else words
    return []


def _any_version(name: str) -> str:
    return name.rstrip("0123456789.") + "*"
