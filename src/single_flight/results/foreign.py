"""Checks a result from another machine, which may be anything, before any of it is used."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

import xxhash

from single_flight.model.outcome import MERGED, ORDERED, UNORDERED
from single_flight.model.result import Result
from single_flight.output.console import STDERR, STDOUT
from single_flight.output.log import Damaged, Frames
from single_flight.results.logs import LONGEST_LOG
from single_flight.results.outputs import content_checksum
from single_flight.results.restore_plan import FILE, FOLDER, LINK, parent_of
from single_flight.results.seal import is_intact
lazy from single_flight.model.carrying import unpack

_BLOCK = 1 << 20
_LONGEST_TEXT = 1 << 15
_LARGEST_NUMBER = 1 << 50
_ABSOLUTE = re.compile(r"([A-Za-z]:)?[/\\]").match
# No file from elsewhere may run as its owner.
_IDENTITY = re.compile(
    rf"{FILE}[0-7]{{1,3}} [0-9a-f]{{32}}|{FOLDER}[0-7]{{1,4}}|{LINK}[^\0]+"
).fullmatch


def why_unfit(result: Result) -> str:
    """What keeps a record from passing between machines. A restore checks where its paths lie."""
    if not _are_all(Result, [result]):
        return "is damaged"
    # These characters would end one read and start another, which nobody had looked at.
    plain = all(
        "\0" not in name + digest and "\n" not in digest for _, name, digest in result.reads
    )
    if not (plain and is_intact(result)):
        return "is damaged"
    outcome = result.outcome
    if not outcome.passed or outcome.why_unstored:
        return "is no pass"
    if not (
        re.fullmatch(r"[\w-]{1,100}", result.flight, re.ASCII)
        and all(_is_path(f) and _ABSOLUTE(f) for f in (result.worktree, *result.landmarks.values()))
        and outcome.layout in (ORDERED, UNORDERED, MERGED)
        and {STDOUT, STDERR}.issuperset(result.terminals)
        and result.log_size <= LONGEST_LOG
        and all(map(_IDENTITY, result.outputs.values()))
        and _contents_fit(result)
        and (outcome.value is None or _can_be_unpacked(outcome.value))
    ):
        return "is damaged"
    paths = [*result.outputs, *result.bystanders]
    if paths and not _is_path("/".join(paths)):
        return "is damaged"
    for path in paths:
        if posixpath.normpath(path) != path or path.startswith(("/", "../")):
            return f"names {path[:200]}, which is outside the worktree"
    for path, identity in result.outputs.items():
        if identity.startswith(LINK) and not _stays_inside(path, identity[len(LINK) :], result):
            return f"has the link {path[:200]}, which leads out of its outputs"
    return ""


def body_size(result: Result) -> int:
    return result.log_size + sum(size for _, size in result.contents.values())


def verified(result: Result, body: BinaryIO) -> Iterator[bytes]:
    """The body of a fit result. Raises `Damaged`, by its end, unless every digest holds."""
    checksum, frames = xxhash.xxh3_64(), Frames()
    for block in _next(body, result.log_size):
        checksum.update(block)
        for _ in frames.feed(block):  # A bad frame must not stop a replay halfway.
            pass
        yield block
    if not result.checksum.startswith(checksum.hexdigest()):
        raise Damaged
    modes = _modes(result)
    for digest, (_, size) in sorted(result.contents.items(), key=lambda item: [*item[1]]):
        content = content_checksum(modes[digest])
        for block in _next(body, size):
            content.update(block)
            yield block
        if content.hexdigest() != digest:
            raise Damaged
    body.read(1)  # A store that streams makes its own checks at the end.


def _next(body: BinaryIO, size: int) -> Iterator[bytes]:
    while size > 0:
        if not (block := body.read(min(size, _BLOCK))):
            raise Damaged
        size -= len(block)
        yield block


def _modes(result: Result) -> dict[str, int]:
    files = (each.split() for each in result.outputs.values() if each.startswith(FILE))
    return {digest: int(mode, 8) for _, mode, digest in files}


def _contents_fit(result: Result) -> bool:
    """Whether the files' contents follow the log, with no gap and nothing else."""
    end = result.log_size
    for place in sorted(map(list, result.contents.values())):
        if len(place) != 2 or place[0] != end:
            return False
        end += place[1]
    return _modes(result).keys() == result.contents.keys()


def _can_be_unpacked(value: object) -> bool:
    try:
        return type(unpack(value)) is dict
    except Exception:  # Each type that it makes has errors of its own.
        return False


def _stays_inside(link: str, target: str, result: Result) -> bool:
    """After a name, `..` could climb out of another link's target, so it may only come first."""
    plain = posixpath.normpath(target) == target.removeprefix("./").removesuffix("/")
    path = posixpath.normpath(posixpath.join(parent_of(link), target))
    return plain and "\\" not in target and path in result.outputs


def _is_path(text: str) -> bool:
    try:
        return bool(text) and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def _are_all(hint: Any, values: Sequence[Any]) -> bool:
    """Whether values are of a field's type and of a sane size. JSON makes a list of a tuple.

    All the values of one column are checked at once, as a record may have tens of thousands.
    """
    kinds, origin, parts = set(map(type, values)), get_origin(hint), get_args(hint)
    if hint is Any or not values:
        return True
    if hint is str:
        return kinds == {str} and max(map(len, values)) <= _LONGEST_TEXT
    if hint in (int, float):
        return kinds <= {int, hint} and all(0 <= each < _LARGEST_NUMBER for each in values)
    if origin is Sequence:
        return kinds <= {list, tuple} and _are_all(parts[0], [*chain.from_iterable(values)])
    if origin is Mapping:
        return (
            kinds <= {dict, frozendict}
            and _are_all(parts[0], [*chain.from_iterable(values)])
            and _are_all(parts[1], [*chain.from_iterable(each.values() for each in values)])
        )
    if kinds == {hint} and hasattr(hint, "_fields"):
        columns = zip(*values, strict=True)
        return all(map(_are_all, get_type_hints(hint).values(), columns, strict=True))
    return kinds == {hint}
