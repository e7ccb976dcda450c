"""Writes the line that runs the typed commands through single-flight.

Words are only ever inserted, so quoting, variables, pipes and redirections stay as they were typed.
"""

import os
import re
import shlex
import sys
from collections.abc import Mapping

from single_flight import api
from single_flight_guard.rules import Match

TOOL = "single-flight"
# These stay in front: they belong to the shell, or act on the caller and not on the task.
_WRAPPERS = ("command", "exec", "nohup", "setsid", "time", "timeout", "watch", "xargs")
_LOOPS = {"c_style_for_statement", "for_statement", "while_statement", "find", "watch", "xargs"}
_PATHS = ("inputs", "exclude", "outputs")


def shared_line(script: str, matches: list[Match]) -> str | None:
    """The script with each match shared. There is none if one is inside a string that is run."""
    insertions = {}
    for match in matches:
        start = match.command.starts[wrapped_from(match)]
        if start is None:
            return None
        insertions[start] = prefix(match, script)
    data = script.encode(errors="surrogatepass")
    for start in sorted(insertions, reverse=True):
        data = data[:start] + f"{insertions[start]} ".encode() + data[start:]
    return data.decode(errors="surrogatepass")


def may_rewrite(match: Match, folder_is_known: bool) -> bool:
    """Whether the agent need not know: the command has no effects and is run once, plainly."""
    reuses = api.parse_options(match.options, match.rule.file).reuse
    simple = not match.command.inside and not _repeats(match)
    return bool(reuses) and simple and not guesses_paths(match, folder_is_known)


def guesses_paths(match: Match, folder_is_known: bool) -> bool:
    """Whether its flags hold paths that are right only if the command runs where we think."""
    has_paths = any(match.options.get(name) for name in (*_PATHS, "key"))
    return has_paths and not (folder_is_known and match.command.folder_is_known)


def prefix(match: Match, script: str) -> str:
    options = _from_folder(match.options, os.path.dirname(match.rule.file), match.command.folder)
    # A loop looks for a flaky failure, or waits for a change, and a replay would hide either.
    fresh = ["--fresh"] if _repeats(match) and isinstance(match.rule.value, dict) else []
    return shlex.join([*tool(script), "run", *_flags(options), *fresh, "--"])


def wrapped_from(match: Match) -> int:
    """How many of the command's words stay in front of ours."""
    layers = match.command.layers
    wrapped = next(
        argv
        for argv in layers
        if argv is match.argv or api.program_family(argv[0]) not in _WRAPPERS
    )
    return len(layers[0]) - len(wrapped)


def tool(script: str) -> list[str]:
    """How the agent's shell can start us."""
    folders = os.get_exec_path()
    if folders[-1].endswith("/.venv/bin"):  # The hook adds this for itself.
        folders.pop()
    name = f"{TOOL}.exe" if os.name == "nt" else TOOL
    found = any(os.path.isabs(up) and os.access(os.path.join(up, name), os.X_OK) for up in folders)
    if found and "PATH" not in script.replace("PYTHONPATH", "") and "deactivate" not in script:
        return [TOOL]
    if os.path.basename(sys.argv[0]).startswith(TOOL):
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-Pm", "single_flight"]


def _repeats(match: Match) -> bool:
    programs = {api.program_name(argv[0]) for argv in match.command.layers[:-1]}
    return not _LOOPS.isdisjoint(programs | match.command.inside)


def _from_folder(options: Mapping[str, object], home: str, folder: str) -> dict[str, object]:
    """The options of a config file in `home`, for a command line in a folder at or below it."""
    moved = dict(options)
    up = os.path.relpath(home, folder).replace(os.sep, "/")
    if up == ".":
        return moved
    checked = api.parse_options(options, home)
    for name in _PATHS:
        moved[name] = [_under(up, entry) for entry in getattr(checked, name)]
    if checked.key:
        moved["key"] = f"cd {up} && {checked.key}"
    return moved


def _under(folder: str, entry: str) -> str:
    path = re.sub(r"\A!?(\w\w+:)?", "", entry)  # As in `!src/gen` and `tsconfig:tsconfig.json`.
    return entry if os.path.isabs(path) else f"{entry.removesuffix(path)}{folder}/{path}"


def _flags(options: Mapping[str, object]) -> list[str]:
    flags = []
    for written, value in options.items():
        name = written.replace("_", "-")
        on_by_default = api.Options._field_defaults[written.replace("-", "_")] is True
        if not isinstance(value, bool):
            flags += [
                f"--{name}={each}" for each in (value if isinstance(value, list) else [value])
            ]
        elif value != on_by_default:
            flags.append(f"--{name}" if value else f"--no-{name}")
        elif name == "reuse":  # Other options would turn it on.
            flags.append("--reuse=0")
    return flags
