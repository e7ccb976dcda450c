"""Tells an agent what to run in place of a command that was refused."""

import os
import re
import shlex

from single_flight import api
from single_flight_guard import sharing
from single_flight_guard.agents import Request
from single_flight_guard.rules import Match
from single_flight_guard.words import UNKNOWN

_LONGEST_LINE = 2000


def refusal(request: Request, matches: list[Match]) -> str:
    first = next((match for match in matches if match.instead), matches[0])
    reason = (
        f"refused `{first.key}`: this project shares it, so that agents do not run it all at once."
    )
    if not first.instead:
        return f"{reason} Run {_typed_line(request, matches)}."
    named = _named_command(request, first)
    if _says_no_more_than_its_key(first):
        is_task = "single-flight run " in first.instead and " -- " not in first.instead
        return f"{reason} Run `{named}` instead." + " Any arguments go after `--`." * is_task
    return (
        f"{reason} Run `{named}` if it does what you meant. To keep your own arguments, variables "
        f"and folder, run {_typed_line(request, matches)}."
    )


def _typed_line(request: Request, matches: list[Match]) -> str:
    line = sharing.shared_line(request.script.rstrip(), matches)
    if line and line.isprintable() and len(line) < _LONGEST_LINE:
        advice = f"`{line}` instead"
    else:  # A message is one line, and could not show this one as it is.
        changes = dict.fromkeys(_change(match, request.script) for match in matches)
        advice = f"it again with {' and '.join(changes)}"
    for match in matches:
        if sharing.guesses_paths(match, request.shows_folder):
            return f"{advice}, where our paths are relative to {match.command.folder}"
    return advice


def _change(match: Match, script: str) -> str:
    words = match.command.layers[0][sharing.wrapped_from(match) :]
    start = " ".join(words[: max(len(words) - len(match.argv), 0) + 1]).replace(UNKNOWN, "...")
    return f"`{sharing.prefix(match, script)}` in front of `{start}`"


def _named_command(request: Request, match: Match) -> str:
    """The rule's own command, as it has to be typed in the agent's folder."""
    command, home = match.instead, os.path.dirname(match.rule.file)
    program, _, rest = command.partition(" ")
    if program == sharing.TOOL:
        command = f"{shlex.join(sharing.tool(''))} {rest}"
    finds_its_folder = program == sharing.TOOL and " -- " not in rest
    if request.folder == home or (finds_its_folder and api.within(request.folder, home)):
        return command
    way = os.path.relpath(home, request.folder) if api.within(request.folder, home) else home
    moved = f"cd {shlex.quote(way.replace(os.sep, '/'))} && {command}"
    return moved if request.powershell else f"({moved})"


def _says_no_more_than_its_key(match: Match) -> bool:
    """Whether the rule's own command loses no argument, variable or folder that was typed."""
    command = match.command
    launcher = command.layers[0][: -len(match.argv)]
    options = [word for word in launcher if re.search(r"=|^-(?!m$)|^workspace", word)]
    in_place = command.folder == os.path.dirname(match.rule.file)
    return match.is_bare and in_place and not (command.assigns or options or launcher[2:])
