"""Which of a record's paths count as reads."""

import functools
import os
import re
import stat

from single_flight import api
from single_flight_learn.places import CACHE, Places
from single_flight_learn.record import Record, Seen

_ENVIRONMENT = re.compile(rb".*/\.[nt]ox(/[^/]+|$)").match


class Scope:
    def __init__(self, call: api.Call, places: Places, record: Record) -> None:
        self._call, self._places, self._record = call, places, record
        self._root = os.fsencode(call.root).rstrip(b"/")
        self._words = os.fsencode(str(call.arguments))
        self._is_made = functools.cache(self._made)
        self.inputs = set(call.keys.files())

    def counts(self, path: bytes, seen: Seen) -> bool:
        if self._places.is_system(path) or self._is_left_out(path, seen):
            return False
        if self._places.kind(path) == CACHE and not (
            self._is_input(path) or (seen.opened and self.is_named(path))
        ):
            return False
        if (environment := _ENVIRONMENT(path)) and (path == environment[0] or self._is_made(path)):
            return False
        # Outside the worktree, a folder that the flight made is its scratch.
        return (
            self.is_inside(path) or self.is_named(path) or not self._is_made(os.path.dirname(path))
        )

    def is_harmless(self, path: bytes) -> bool:
        """Whether it is, or is in, a report, a log or an editor's scratch."""
        if not self.is_inside(path) or self._is_input(path):
            return False
        parts = self.relative(path).split("/")
        is_installed = "node_modules" in parts or "site-packages" in parts
        return not is_installed and any(map(has_harmless_name, parts))

    def is_log(self, path: bytes) -> bool:
        return any(map(api.is_log, self.relative(path).split("/")))

    def is_named(self, path: bytes) -> bool:
        """Whether the call's arguments mention it."""
        return (path[len(self._root) + 1 :] if self.is_inside(path) else path) in self._words

    def is_inside(self, path: bytes) -> bool:
        return path == self._root or path.startswith(self._root + b"/")

    def relative(self, path: bytes) -> str:
        if path.startswith(self._root + b"/"):
            return os.fsdecode(path[len(self._root) + 1 :])
        return os.fsdecode(os.path.relpath(path, self._root))

    def _is_input(self, path: bytes) -> bool:
        return self.is_inside(path) and self.relative(path) in self.inputs

    def _is_left_out(self, path: bytes, seen: Seen) -> bool:
        """Whether `exclude` or `outputs` covers it, or it is a folder on the way to outputs."""
        options, keys = self._call.options, self._call.keys
        if not options.exclude and not options.outputs:
            return False
        name = self.relative(path)
        is_read = stat.S_ISREG(seen.mode) or (seen.listed is not None and not seen.written)
        return keys.is_excluded(name) or (keys.leads_to_outputs(name) and not is_read)

    def _made(self, path: bytes) -> bool:
        """Whether the flight made a path, or a folder that it is in."""
        if path in (b"/", self._root) or path.endswith((b"/.nox", b"/.tox")):
            return False
        seen = self._record.paths.get(path)
        return bool(seen and seen.written) or self._is_made(os.path.dirname(path))


def has_harmless_name(name: str) -> bool:
    return bool(api.is_report(name) or api.is_log(name) or api.is_scratch(name))
