"""Notices output in which the worktree's path cannot be replaced by another's."""

import os
import re

_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")
_TEXT = bytes([*range(7, 16), 27, *range(32, 256)])
_COUNTED = rb'(?im)^content-length: *\d|\bs:\d+:"'  # HTTP and language servers; PHP.
_DECIMAL = rb"(?m)(?:^[$=]?|(?<=,))(\d{1,9})(?:\r?\n|[: \t])"  # Netstrings, Redis, `wc -c`.
_HEXADECIMAL = rb"(?m)^([0-9a-f]{4})"  # Git's packets, whose length counts itself.
_CONTEXT = 1024


class PathBinding:
    """Is fed a flight's output. `bound` tells whether it is right in its own worktree alone."""

    def __init__(self, worktree: str) -> None:
        self._path = os.fsencode(worktree)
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
        text = tail + data
        self._tails[stream] = text[-_CONTEXT - len(self._path) :]
        if stream not in self._rigid and (data.translate(None, _TEXT) or _has_counts(text)):
            self._rigid.add(stream)
        if self._path in text:
            self._naming.add(stream)
            if _is_measured(text, self._path):
                self._rigid.add(stream)
        self.bound = bool(self._naming & self._rigid)


def _has_counts(text: bytes) -> bool:
    return (b"ength:" in text or b':"' in text) and bool(re.search(_COUNTED, text))


def _is_measured(text: bytes, path: bytes) -> bool:
    """Whether the path follows a byte that is no text, or lies in a field that gives its length."""
    for match in re.finditer(rb"[\x80-\xff].?" + re.escape(path), text, re.DOTALL):
        before = text[max(0, match.start() - 3) : match.end() - len(path)]
        if "\ufffd" in before.decode(errors="replace")[-2:]:
            return True
    for match in re.finditer(rb"(\d{1,9}):(?=" + re.escape(path) + rb")", text):  # Bencode.
        if int(match[1]) >= len(path) and text[match.start() - 1 : match.start()] != b":":
            return True
    fields = [(match.end(), int(match[1])) for match in re.finditer(_DECIMAL, text)]
    fields += [(match.start(), int(match[1], 16)) for match in re.finditer(_HEXADECIMAL, text)]
    return any(
        _ends_field(text, start + size) and text.find(path, start, start + size) >= 0
        for start, size in fields
        if len(path) <= size <= _CONTEXT
    )


def _ends_field(text: bytes, at: int) -> bool:
    return at <= len(text) and (text[at : at + 1] in b",\r\n" or text[at - 1 : at] == b"\n")
