"""`single-flight run`"""

import os
import re

from single_flight.frontends.command import command_name, run_command
from single_flight.model.call import Call, Command, Task
from single_flight.model.config import Config
from single_flight.model.errors import UsageError, suggest
from single_flight.model.options import flag_help, parse_flags, parse_options
from single_flight.system.shell import shell
from single_flight.workspace.config import load_config

_HELP = """\
usage: single-flight run [OPTION]... -- COMMAND [ARGUMENT]...
       single-flight run [OPTION]... NAME [-- ARGUMENT...]

Reuse a fresh result, join the run in progress, or run alone.
NAME is a task in single-flight.toml, or under [tool.single-flight] in pyproject.toml.

{flags}

example: single-flight run --reuse -- mypy src"""


def main(words: list[str]) -> int:
    """Run a command or a configured task, once for all who ask."""
    ours = words[: words.index("--")] if "--" in words else words
    if {"-h", "--help"} & set(ours):
        print(_HELP.format(flags=flag_help()))
        return 0
    folder = os.path.realpath(os.getcwd())
    config = load_config(folder)
    values, rest = parse_flags(words, "run")
    if rest and rest[0] != "--":
        return run_command(configured(config, rest[0], words[: -len(rest)] + rest[1:]), config)
    if not rest[1:] or not rest[1]:
        raise UsageError("run: name a task, or give a command after --, as in run -- mypy src")
    argv = rest[1:]
    fresh = bool(values.pop("fresh", False))
    options = parse_options(values, "run")
    task = Task(options.name or command_name(argv, folder), options, folder)
    return run_command(Call.of(task, Command(argv), argv, fresh=fresh), config)


def configured(config: Config, name: str, words: list[str]) -> Call:
    if name not in config.tasks:
        hint = suggest(name, config.tasks) if config.tasks else "no config file defines any"
        files = {task.file for task in config.tasks.values()}
        where = ", ".join(sorted(files)) or "run"
        if name[:1].isdigit() and "--reuse" in words:
            hint = f"did you mean --reuse={name}?"
        elif not hint.startswith("did") and words[:1] != ["--"] and "--" in words:
            hint += "; a flag takes one value, so repeat it for more"
        elif not hint.startswith("did"):
            hint += f"; a command goes after --, as in run -- {name}"
        raise UsageError(f"{where}: unknown task {name}; {hint}")
    command, written, file = config.tasks[name]
    flags, rest = parse_flags(words, f"run {name}")
    if rest and rest[0] != "--":
        raise UsageError(f"run {name}: arguments go after --, as in run {name} -- {rest[0]}")
    fresh = bool(flags.pop("fresh", False))
    values = {key.replace("-", "_"): value for key, value in written.items()}
    before = parse_options(values, file)
    for key, value in flags.items():  # A flag adds to a list, and replaces anything else.
        values[key] = [*getattr(before, key), *value] if isinstance(value, list) else value
    options = parse_options(values, f"run {name}")
    if isinstance(command, str):
        if rest[1:] and re.search(r"""(^|\s)#[^'"\n]*\s*\Z""", command):
            raise UsageError(f"{file}: tasks.{name}.command ends in a comment, so takes no more")
        argv = shell(_native(command), rest[1:])
    else:
        argv = [*map(_native, command), *rest[1:]]
    folder = os.path.dirname(file)
    task = Task(options.name or name, options, folder, origin=f"{file}: tasks.{name}.command")
    env = os.environ | {"PWD": folder}
    return Call.of(task, Command(argv), argv, folder=folder, env=env, fresh=fresh)


def _native(text: str) -> str:
    """The config's own bytes, which the locale may have no characters for."""
    return os.fsdecode(text.encode())
