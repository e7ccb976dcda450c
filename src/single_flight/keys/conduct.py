"""What a call's words show of how it will behave towards other calls."""

import itertools
import re
from collections.abc import Iterator

from single_flight.keys.launchers import listed, program_family, table
from single_flight.keys.programs import commands_in, words_of
from single_flight.model.call import Call, Command, Function


def endless_word(call: Call) -> str:
    """The word that makes it a watcher or a debugger, which ends only when its user says."""
    return "" if call.options.port else _word_among("endless", call)


def writing_word(call: Call) -> str:
    """The flag that makes it change files, as `--fix` does."""
    return _word_among("writing", call)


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


def _word_among(field: str, call: Call) -> str:
    known = table(field)
    for program, *words in _commands(call):
        own = known.get(program_family(program), "").split()
        if "*" in own:
            return program
        flags = {*own, *known["*"].split()}
        for at, word in enumerate(words):
            flag, _, value = word.partition("=")
            is_off = "false" in (value, *words[at + 1 : at + 2]) or value == "0"
            # A word that is no flag is a subcommand, and counts only in the first place.
            if (word in flags or flag in flags) and not is_off and (word[0] == "-" or not at):
                return flag
    return ""


def _commands(call: Call) -> Iterator[list[str]]:
    """Each command that it runs. Any other words are given to a program that we do not know."""
    argv = call.work.argv if isinstance(call.work, Command) else None
    yield from commands_in(list(argv or ()))
    texts = [call.env.get(name, "") for name in listed("option_variables")]
    texts += words_of(call.arguments) if call.arguments != argv else ()
    if isinstance(call.work, Function):
        texts += [f"--{name}" for name, value in call.work.parameters.items() if value is True]
    if "-" in (text := " ".join(texts)):
        yield ["", *re.findall(r"(?<![^\s='\"])-[^\s'\"]+", text)]
