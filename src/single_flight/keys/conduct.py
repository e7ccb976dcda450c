"""What a call's words show of how it will behave towards other calls."""

import itertools
import re
from collections.abc import Iterable

from single_flight.keys.launchers import launched, listed, program_family, table
from single_flight.keys.programs import commands_in, words_of
from single_flight.model.call import Call, Command, Function


def endless_word(call: Call) -> str:
    """The word that makes it a watcher or a debugger, which ends only when its user says.

    A wrong guess drops its locks. So unless it only reads, the word must be beyond doubt.
    """
    options, of_any = call.options, listed("endless_flags")
    if options.port:
        return ""
    commands, texts = _commands(call), _given(call, settings=False)
    if options.reuse or (options.lock and all(each.endswith(":shared") for each in options.lock)):
        commands += _flags_in(texts + _in_variables(call))
        return _word_among("endless", commands, [*of_any, "--watch"])
    if sum(not launched(argv) for argv in commands) > 2:  # A shell, and a script of several steps.
        return ""
    # Other texts may be prose, such as a commit message.
    commands += _flags_in([text for text in texts if re.match(r"(\w+=)?-", text)])
    return _word_among("endless", commands, of_any)


def writing_word(call: Call) -> str:
    """The flag that makes it change files, as `--fix` does."""
    commands = _commands(call) + _flags_in(_given(call, settings=True) + _in_variables(call))
    return _word_among("writing", commands, listed("writing_flags"))


def environments(call: Call) -> list[str] | None:
    """The environment folders that its tools make, or None if it may use any of them."""
    found: list[str] = []
    for program, *words in _commands(call):
        if (flag := table("environment_flags").get(program_family(program))) is None:
            continue
        glued = [re.fullmatch(f"{flag}=?(.+)", word) for word in words] if flag else []
        values = [value for before, value in itertools.pairwise(words) if flag and before == flag]
        names = ",".join([*values, *(each[1] for each in glued if each)])
        if not re.fullmatch(r"[\w.,-]+", names) or "ALL" in names.split(","):
            return None
        found += names.split(",")
    return found


def _word_among(field: str, commands: Iterable[list[str]], of_any: list[str]) -> str:
    for argv in commands:
        program, *words = argv
        own = table(field).get(program_family(program), "").split()
        if "*" in own:
            return program
        flags = () if launched(argv) else {*own, *of_any}  # A launcher only hands its words on.
        for at, word in enumerate(words):
            flag, _, value = word.partition("=")
            is_off = value.lower() in ("false", "0") or words[at + 1 : at + 2] == ["false"]
            # A word that is no flag is a subcommand, and counts only in the first place.
            if flag in flags and not is_off and (word[0] == "-" or not at):
                return flag
    return ""


def _commands(call: Call) -> list[list[str]]:
    return [*commands_in(list(call.work.argv))] if isinstance(call.work, Command) else []


def _given(call: Call, settings: bool) -> list[str]:
    """The texts that it gives to a program that we do not know."""
    arguments = call.arguments
    if isinstance(call.work, Command):
        return [] if arguments == call.work.argv else words_of(arguments)
    if not settings and isinstance(arguments, dict) and "list" in arguments:
        # A mapping in a host's encoded list is its settings, which are there for every task.
        arguments = [
            each for each in arguments["list"] if not (isinstance(each, dict) and "dict" in each)
        ]
    parameters = call.work.parameters.items() if isinstance(call.work, Function) else ()
    return [*words_of(arguments), *(f"--{name}" for name, value in parameters if value is True)]


def _in_variables(call: Call) -> list[str]:
    return [call.env.get(name, "") for name in listed("option_variables")]


def _flags_in(texts: list[str]) -> list[list[str]]:
    text = " ".join(texts)
    return [["", *re.findall(r"(?<![^\s='\"])-[^\s'\"\\]+", text)]] if "-" in text else []
