"""Edits JSON in place. Loading and dumping would drop its comments and reflow the rest."""

import json
import re
from collections.abc import Iterator
from typing import Any

from single_flight_init.document import Document

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()


def load(document: Document) -> dict[str, Any]:
    """The object in a JSON file that may have comments."""
    return _parse(document, _blank(_COMMENT, document.text))


def replace(document: Document, path: list[str], value: object) -> None:
    start, end = _span(_blank(_COMMENT, document.text), path)
    document.splice(start, end, _dump(value))


def append(document: Document, path: list[str], item: object) -> None:
    """Add an item to the list at `path`, making whatever is missing on the way there."""
    found: Any = load(document)
    for depth, key in enumerate(path):
        if key not in found:
            value: object = [item]
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            add(document, path[:depth], key, value)
            return
        found = found[key]
        kind, name = (list, "a list") if depth == len(path) - 1 else (dict, "an object")
        if not isinstance(found, kind):
            raise document.refusal(f"{'.'.join(path[: depth + 1])} must be {name}")
    add(document, path, None, item)


def add(document: Document, path: list[str], key: str | None, value: object) -> None:
    """Add a last member to the object at `path`, or with no key a last item to the list."""
    if not _blank(_COMMENT, document.text).strip():
        document.append("{}\n")
    text = _blank(_COMMENT, document.text)
    start, end = _span(text, path)
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    step = indented[1] if indented else document.indent
    opening_row = text[text.rfind("\n", 0, start) + 1 : start + 1]
    margin = "\n" + opening_row[: len(opening_row) - len(opening_row.lstrip())]
    member = ("" if key is None else f"{_dump(key)}: ") + _dump(value, step)
    after_comments = len(document.text[: end - 1].rstrip())
    document.splice(after_comments, end - 1, f"\n{member}".replace("\n", margin + step) + margin)
    after_last = len(text[: end - 1].rstrip())
    if after_last > start + 1:
        document.splice(after_last, after_last, ",")


def _dump(value: object, step: str | None = None) -> str:
    text = json.dumps(value, indent=step, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # JSON may hold half a surrogate pair.


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Overwrite what matches outside strings with spaces, so that positions stay true."""
    return pattern.sub(lambda found: found[1] or re.sub(r"\S", " ", found[0]), text)


def _parse(document: Document, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise document.refusal(f"not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise document.refusal("must hold a JSON object")
    return value


def _span(text: str, path: list[str]) -> tuple[int, int]:
    span = len(text) - len(text.lstrip()), len(text.rstrip())
    for key in path:
        span = dict(_members(text, span[0]))[key]
    return span


def _members(text: str, opening: int) -> Iterator[tuple[str, tuple[int, int]]]:
    end = opening + 1
    while text[start := next(_TOKEN.finditer(text, end)).start()] != "}":
        key, end = _DECODER.raw_decode(text, start)
        _, end = _DECODER.raw_decode(text, start := next(_TOKEN.finditer(text, end)).start())
        yield key, (start, end)
