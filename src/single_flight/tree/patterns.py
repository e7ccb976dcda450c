"""Paths and globs from `inputs`, `exclude` and `outputs`, relative to the worktree."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

lazy from wcmatch import glob

from single_flight.model.errors import UsageError
from single_flight.system.paths import relative_path

_MAGIC = re.compile(r"[*?\[{]")
_MOST_GLOBS = 10_000  # After braces are expanded.


class Pattern(NamedTuple):
    """A path, or a glob under it. Either stands for all that is under what it matches."""

    path: str
    glob: str
    written: str
    derived: bool = False  # A plugin gave it, for what is written. It need not match anything.
    unless: tuple[Pattern, ...] = ()  # The `!` entries that follow it.
    root: str = ""  # The worktree, if there are any such entries.


def parse_patterns(
    entries: Iterable[str],
    folder: str,
    root: str,
    derive: Callable[[str], Iterable[Pattern] | None] = lambda entry: None,
) -> tuple[Pattern, ...]:
    """An entry that starts with `!` takes paths away from the entries before it.

    `derive` may give the patterns that an entry stands for.
    """
    patterns: list[Pattern] = []
    for place, entry in enumerate(entries):
        if not entry.startswith("!"):
            derived = derive(entry)
            patterns += [parse_pattern(entry, folder, root)] if derived is None else derived
        elif entry == "!" or not place:
            raise UsageError(f"{entry}: a ! names what to leave out of the entries before it")
        else:
            left_out = parse_pattern(entry[1:], folder, root)
            patterns = [p._replace(unless=(*p.unless, left_out), root=root) for p in patterns]
    return tuple(patterns)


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
    """Whether the patterns name a path with all that is under it. Ask of its folders first."""
    patterns = list(patterns)
    whole = _plain_matcher([pattern for pattern in patterns if not pattern.unless])
    if not (partial := [_partial_matcher(pattern) for pattern in patterns if pattern.unless]):
        return whole
    return lambda path: whole(path) or any(matches(path) for matches in partial)


def _partial_matcher(pattern: Pattern) -> Callable[[str], bool]:
    named, left_out = _plain_matcher([pattern]), _plain_matcher(pattern.unless)
    above = {folder for each in pattern.unless for folder in lineage(each.path)}
    searched = {each.path for each in pattern.unless if each.glob}

    def matches(path: str) -> bool:
        if not path.startswith(pattern.path):
            return False
        steps = lineage(path)
        if not any(map(named, steps)) or any(map(left_out, steps)):
            return False
        may_hold_some = path in above or not searched.isdisjoint(steps)
        return not (may_hold_some and os.path.isdir(os.path.join(pattern.root, path)))

    return matches


def _plain_matcher(patterns: Sequence[Pattern]) -> Callable[[str], bool]:
    paths = {pattern.path for pattern in patterns if not pattern.glob}
    if not (globs := [pattern for pattern in patterns if pattern.glob]):
        return paths.__contains__
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    texts = [
        join(glob.escape(each.path, unix=True), reading)
        for each in globs
        for reading in _readings(each.glob)
    ]
    try:
        regexes = glob.translate(texts, flags=flags, limit=_MOST_GLOBS)[0]
    except Exception as error:  # wcmatch does not export the type.
        raise UsageError(f"cannot use {', '.join(g.written for g in globs)}: {error}") from None
    match = re.compile("|".join(regexes)).match
    return lambda path: path in paths or bool(match(path))


def _readings(text: str) -> list[str]:
    """In each part of a glob, `[id]` is a choice of letters, or a name as routers spell it."""
    parts = [{part, re.sub(r"(?<!\\)\[", r"\\[", part)} for part in text.split("/")]
    return ["/".join(reading) for reading in itertools.product(*parts)]


def lineage(path: str) -> list[str]:
    """Each folder on the way to a path, from the worktree's, and then the path."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:count]) for count in range(len(parts) + 1)]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
