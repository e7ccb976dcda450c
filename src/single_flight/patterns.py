"""Paths and globs from `inputs`, `exclude` and `outputs`, relative to the worktree."""

import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

lazy from wcmatch import glob

from single_flight.errors import UsageError
from single_flight.worktree import relative_path

_MAGIC = re.compile(r"[*?\[{]")
_MOST_GLOBS = 10_000  # After braces are expanded.


class Pattern(NamedTuple):
    """A path, or a glob under it. Either stands for all that is under what it matches."""

    path: str
    glob: str
    written: str
    derived: bool = False  # A plugin gave it, for what is written. It need not match anything.


def parse_pattern(written: str, folder: str, root: str) -> Pattern:
    parts = written.replace(os.sep, "/").split("/")
    if parts[-2:] == ["**", "*"]:
        parts.pop()
    while parts[1:] and parts[-1] in ("**", ""):
        parts.pop()
    fixed = len(parts)
    # A folder that is really called `[id]` is not a glob.
    while any(map(_MAGIC.search, parts[:fixed])) and not os.path.lexists(
        os.path.join(folder, "/".join(parts[:fixed]))
    ):
        fixed -= 1
    path = relative_path(os.path.join(folder, "/".join(parts[:fixed])), root)
    if os.path.isabs(path):
        raise UsageError(f"{written} is not on the drive of {root}; reach it through a link")
    return Pattern("" if path == "." else path, "/".join(parts[fixed:]), written)


def matcher(patterns: Iterable[Pattern]) -> Callable[[str], bool]:
    """Whether a path itself is one that the patterns name."""
    patterns = list(patterns)
    paths = {pattern.path for pattern in patterns if not pattern.glob}
    if not (globs := [pattern for pattern in patterns if pattern.glob]):
        return paths.__contains__
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    texts = [join(glob.escape(each.path, unix=True), each.glob) for each in globs]
    try:
        regexes = glob.translate(texts, flags=flags, limit=_MOST_GLOBS)[0]
    except Exception as error:  # wcmatch does not export the type.
        raise UsageError(f"cannot use {', '.join(g.written for g in globs)}: {error}") from None
    match = re.compile("|".join(regexes)).match
    return lambda path: path in paths or bool(match(path))


def lineage(path: str) -> list[str]:
    """Each folder on the way to a path, from the worktree's, and then the path."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:count]) for count in range(len(parts) + 1)]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
