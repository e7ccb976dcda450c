"""Matches commands against the config's `[guard]` table."""

import os
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from single_flight import api
from single_flight_guard import workspaces
from single_flight_guard.inner import PACKAGE_MANAGERS
from single_flight_guard.shell import Command

_SUBCOMMAND_ALIASES = {"i": "install", "t": "test", "tst": "test", "up": "update"}
_SUBCOMMAND_ALIASES |= dict.fromkeys(("rm", "un", "uninstall"), "remove")
# These rewrite node_modules as an install does, so the rule for that covers them.
_INSTALLS = ("ci", "clean-install", "ddp", "dedupe", "install-test", "it", "prune", "rebuild")
# After `run`, these are scripts that only have the name of a subcommand.
_NO_SCRIPTS = {"add", "install", "remove", "update", *_INSTALLS, *_SUBCOMMAND_ALIASES}
# To pytest and mypy, -v means verbose.
_V_IS_VERSION = (*PACKAGE_MANAGERS, "eslint", "jest", "prettier", "tsc", "vitest", "vue-tsc")
_INQUIRIES = ("--help", "--version", "--showConfig", "--show-config", "--print-config", "--init")
# These hold for whatever arguments a command is given, unlike `reuse` or `outputs`.
_TURN_OPTIONS = ("join", "lock", "slots")


class Match(NamedTuple):
    command: Command
    argv: list[str]  # The layer of the command that the key lists.
    key: str
    rule: api.GuardRule
    options: Mapping[str, object]  # With these the typed command is shared.

    @property
    def instead(self) -> str:
        """The command that the rule names, if it names one."""
        return _instead(self.rule)

    @property
    def is_bare(self) -> bool:
        """Whether the key is all that the listed program was told."""
        listed = self.key.split()
        more_options = {word for word in self.argv if word.startswith("-")} - set(listed)
        return _arguments(self.argv) == _arguments(listed) and not more_options


def matches(commands: list[Command]) -> list[Match]:
    """The commands that a rule lists and that do not go through single-flight yet."""
    direct = [command for command in commands if not command.shared]
    configs = {folder: _config(folder) for folder in {command.folder for command in direct}}
    found = (
        _match(command, configs[command.folder]) or _match_script(command, configs[command.folder])
        for command in direct
    )
    return [match for match in found if match]


def _config(folder: str) -> api.Config:
    try:
        return api.load_config(folder)
    except api.UsageError:
        return api.Config({}, {})


def _match(command: Command, config: api.Config) -> Match | None:
    """The longest key that matches. What a rule recommends is never refused by that rule."""
    keys = sorted(config.guard, key=lambda key: -len(key.split()))
    for spelling in (list, _as_install):  # A rule for `npm ci` comes before that for `npm install`.
        for key in keys:
            rule, listed = config.guard[key], key.split()
            for argv in command.layers:
                if _recommended(_instead(rule).split(), argv, listed):
                    break
                if _matches(listed, spelling(argv)) and not _asks_for_help(argv):
                    return Match(command, argv, key, rule, _options(rule, config))
    return None


def _match_script(command: Command, config: api.Config) -> Match | None:
    """A call of other packages' scripts, of which one runs a listed command."""
    for argv in command.layers:
        if api.program_name(argv[0]) not in PACKAGE_MANAGERS or _asks_for_help(argv):
            continue
        for name in set(_arguments(argv)[:1]) - _NO_SCRIPTS:
            for inside in workspaces.script_commands(command, name):
                if not inside.shared and (match := _match(inside, config)):
                    # The scripts may do more than the listed command, so they are not reused.
                    return Match(command, argv, match.key, match.rule, _turns(match.options))
    return None


def _instead(rule: api.GuardRule) -> str:
    return rule.value if isinstance(rule.value, str) else ""


def _options(rule: api.GuardRule, config: api.Config) -> Mapping[str, object]:
    """A table's options, or else those by which the command that the rule names takes turns."""
    if isinstance(rule.value, dict):
        return rule.value
    try:
        argv = api.innermost(shlex.split(rule.value) or [""])
        if os.path.basename(argv[0]) != "single-flight" or argv[1:2] != ["run"]:
            return {}
        values, rest = api.parse_flags(argv[2:], rule.file)
    except ValueError, api.UsageError:
        return {}
    if rest and rest[0] in config.tasks:
        values = config.tasks[rest[0]].values | values
    return _turns(values)


def _turns(options: Mapping[str, object]) -> dict[str, object]:
    return {name: options[name] for name in _TURN_OPTIONS if name in options}


def _as_install(argv: list[str]) -> list[str]:
    installs = api.program_name(argv[0]) in PACKAGE_MANAGERS and _arguments(argv)[:1]
    return [argv[0], "install"] if installs and installs[0] in _INSTALLS else argv


def _recommended(instead: list[str], argv: list[str], listed: list[str]) -> bool:
    # With `"pytest --slow" = "pytest"`, the listed command begins as the recommended one does.
    return _matches(instead, argv) and (len(instead) > len(listed) or not _matches(listed, argv))


def _matches(listed: list[str], argv: list[str]) -> bool:
    """Whether `argv` has the listed program, its subcommands in order and its options anywhere."""
    if not listed or api.program_family(listed[0]) != api.program_family(argv[0]):
        return False
    wanted, given = _arguments(listed), _arguments(argv)
    spellings = {*argv, *(word.partition("=")[0] for word in argv)}
    if not spellings.issuperset(word for word in listed[1:] if word.startswith("-")):
        return False
    operands = [word.removeprefix("./") for word in wanted if not word.startswith("-")]
    may_be_value = False
    for word in given:
        if operands and word.removeprefix("./") == operands[0]:
            operands.pop(0)
        elif operands and not word.startswith("-") and not may_be_value:
            return False
        may_be_value = word.startswith("-") and "=" not in word
    return not operands


def _arguments(argv: list[str]) -> list[str]:
    """The arguments, with a package manager's many spellings of a subcommand made one."""
    program = api.program_name(argv[0])
    if program not in PACKAGE_MANAGERS:
        return argv[1:]
    words = api.after_options(program, argv[1:])
    if program == "pnpm" and words[:1] in (["recursive"], ["multi"], ["m"]):
        words = api.after_options(program, words[1:])
    if words[:1] in (["run"], ["run-script"]):
        script = api.after_options(program, words[1:])
        own = _NO_SCRIPTS | {"build", "test"} if program == "bun" else _NO_SCRIPTS
        return ["run", *script] if own.intersection(script[:1]) else script
    if not words:
        return ["install"] if program == "yarn" else []
    if program == "npm" and words[0] == "add":
        return ["install", *words[1:]]
    return [_SUBCOMMAND_ALIASES.get(words[0], words[0]), *words[1:]]


def _asks_for_help(argv: list[str]) -> bool:
    words = argv[1:]
    if words == ["-v"]:
        return api.program_name(argv[0]) in _V_IS_VERSION
    asks = words in (["-V"], ["help"], ["version"]) or words[-1:] == ["-h"]
    return asks or any(word in _INQUIRIES for word in words)
