"""Matches commands against the config's `[guard]` table."""

from collections.abc import Mapping

from single_flight import api
from single_flight_guard.inner import PACKAGE_MANAGERS
from single_flight_guard.shell import Command

_SUBCOMMAND_ALIASES = {"i": "install", "t": "test", "up": "update"}
_SUBCOMMAND_ALIASES |= dict.fromkeys(("rm", "un", "uninstall"), "remove")
# To pytest and mypy, -v means verbose.
_V_IS_VERSION = (*PACKAGE_MANAGERS, "eslint", "jest", "prettier", "tsc", "vitest", "vue-tsc")
_INQUIRIES = ("--help", "--version", "--showConfig", "--show-config", "--print-config", "--init")


def refusal(commands: list[Command]) -> str | None:
    """The message for the first command that a rule lists."""
    direct = [command for command in commands if not command.shared]
    rules = {folder: _rules(folder) for folder in {command.folder for command in direct}}
    for command in direct:
        if key := _broken_rule(command.layers, rules[command.folder]):
            instead = rules[command.folder][key] or f"single-flight run -- {key}"
            is_task = "single-flight run " in instead and " -- " not in instead
            return (
                f"refused `{key}`: this project shares it, so that agents do not run it "
                f"all at once. Run `{instead}` instead."
            ) + (" Any arguments go after `--`." if is_task else "")
    return None


def _rules(folder: str) -> Mapping[str, str]:
    try:
        rules = api.load_config(folder).guard
        return {key: r.value if isinstance(r.value, str) else "" for key, r in rules.items()}
    except api.UsageError:
        return {}


def _broken_rule(layers: list[list[str]], rules: Mapping[str, str]) -> str | None:
    """The longest key that matches. What a rule recommends is never refused by that rule."""
    for key in sorted(rules, key=lambda key: -len(key.split())):
        listed, instead = key.split(), rules[key].split()
        for layer in layers:
            if _recommended(instead, layer, listed):
                break
            if _matches(listed, layer) and not _asks_for_help(layer):
                return key
    return None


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
    if words[:1] in (["run"], ["run-script"]):
        return api.after_options(program, words[1:])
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
