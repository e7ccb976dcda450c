"""Notices output in which the worktree's path cannot be replaced by another's.

Another worktree gets plain text with its own path in it. Output that holds the path and is binary
or gives its own lengths stays in its worktree, and so does compressed output.

A path in an encoding that we do not know, such as base64, reaches another worktree as it is.
"""

import os
import re

_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")
_TEXT = bytes([*range(7, 16), 27, *range(32, 256)])
# Each pattern starts with fixed text, which keeps a search fast enough for a flood.
_COUNTED = (rb"ontent-[Ll]ength: *\d", rb's:\d+:"')  # HTTP and language servers; PHP.
_DECIMAL = (rb"\n[$=]?(\d{1,9})(?:\r?\n|[: \t])", rb",(\d{1,9}):")  # Redis; netstrings.
_HEXADECIMAL = rb"\n(0[0-3][0-9a-f]{2})"  # Git's packets, whose length counts itself.
_CONTEXT = 1024


class PathBinding:
    """Is fed a flight's output. `bound` tells whether it is right in its own worktree alone."""

    def __init__(self, *folders: str) -> None:
        self._paths = [*map(os.fsencode, folders)]
        self._tails: dict[int, bytes] = {}
        self._naming: set[int] = set()  # The streams that hold the path.
        self._rigid: set[int] = set()  # Those that are binary, or that count their own bytes.
        self.bound = False

    def feed(self, stream: int, data: bytes) -> None:
        if self.bound:
            return
        tail = self._tails.get(stream, b"")
        if not tail and data.startswith(_COMPRESSED):  # It may hold the path where we cannot see.
            self._naming.add(stream)
            self._rigid.add(stream)
        text = (tail or b"\n") + data
        self._tails[stream] = text[-_CONTEXT - max(map(len, self._paths)) :]
        if stream not in self._rigid and (data.translate(None, _TEXT) or _has_counts(text)):
            self._rigid.add(stream)
        for path in filter(text.__contains__, self._paths):
            self._naming.add(stream)
            if _follows_its_length(text, path) or _is_measured(text, path):
                self._rigid.add(stream)
        self.bound = bool(self._naming & self._rigid)


def _has_counts(text: bytes) -> bool:
    return any(re.search(pattern, text) for pattern in _COUNTED)


def _follows_its_length(text: bytes, path: bytes) -> bool:
    """Whether the path comes after bytes that are no text, as in msgpack, or after `12:`."""
    name = re.escape(path)
    for match in re.finditer(
        rb"%s(?:(?<=[\x80-\xff]%s)|(?<=[\x80-\xff].%s))" % (name, name, name), text
    ):
        if (
            "\ufffd"
            in text[max(0, match.start() - 5) : match.start()].decode(errors="replace")[-2:]
        ):
            return True
    for match in re.finditer(rb":%s(?<=\d:%s)" % (name, name), text):
        size = re.search(rb"(?<![:\d])\d{1,9}\Z", text[max(0, match.start() - 10) : match.start()])
        if size and int(size[0]) >= len(path):
            return True
    return False


def _is_measured(text: bytes, path: bytes) -> bool:
    """Whether the path lies in a field that begins with its own length."""
    matches = (match for pattern in _DECIMAL for match in re.finditer(pattern, text))
    fields = [(match.end(), int(match[1])) for match in matches]
    fields += [(match.start(1), int(match[1], 16)) for match in re.finditer(_HEXADECIMAL, text)]
    return any(
        _ends_field(text, start + size) and text.find(path, start, start + size) >= 0
        for start, size in fields
        if len(path) <= size <= _CONTEXT
    )


def _ends_field(text: bytes, at: int) -> bool:
    return at <= len(text) and (text[at : at + 1] in b",\r\n" or text[at - 1 : at] == b"\n")
