"""Describes a path as a learned read does, so that the two can be compared.

A digest is empty for a missing path, and otherwise starts with what was found.
"""

import functools
import os
import stat

from single_flight import api
from single_flight_learn.digests import Digests, entries_of, status_of
from single_flight_learn.names import ABOVE, ALL_FILES, LANDMARK, ON_PATH, Names

FOLDER, LISTING, PRESENT = "folder", "listing", "present"
_WORDS = {ABOVE: "{} above the worktree", ON_PATH: "{} on PATH", ALL_FILES: "the list of files"}


class World:
    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        self._call, self._workspace = call, workspace
        self.names = Names(call, workspace)
        self.digests = Digests(workspace)
        self._now = functools.cache(self._describe_name)

    def difference(self, name: str, was: str) -> api.Change | None:
        now = self._now(name, was.partition(" ")[0])
        return None if now == was else self._change(name, was, now)

    def witness_of(self, name: str, was: str) -> bytes | None:
        """The one path, if there is one, that must be written for a read to stop holding."""
        if name[0] in _WORDS:
            return None
        path = self.names.path_of(name)
        return path if was.startswith(("file", LISTING)) else os.path.dirname(path)

    def describe(self, path: bytes, status: os.stat_result | None, listed: bool = False) -> str:
        if not status:
            return ""
        if stat.S_ISREG(status.st_mode):
            return "file " + (self.digests.of(path, status) or os.urandom(8).hex())
        if stat.S_ISLNK(status.st_mode):
            return "link " + api.digest(self._workspace.relative(os.fsdecode(os.readlink(path))))
        if not stat.S_ISDIR(status.st_mode):
            return "other"
        return self.describe_listing(self.counted(path, entries_of(path))) if listed else FOLDER

    def describe_listing(self, entries: dict[bytes, bytes]) -> str:
        """Each entry has a short digest of its own, so that a miss can name a new one."""
        names = sorted(name + suffix for name, suffix in entries.items())
        marks = "".join(map(_mark, names)) if len(names) <= 100 else ""
        return f"{LISTING} {api.digest(b'\0'.join(names))} {marks}"

    def describe_above(self, name: str) -> str:
        paths = (os.path.join(folder, os.fsencode(name)) for folder in self.names.above)
        return " ".join(filter(None, (self.describe(path, status_of(path)) for path in paths)))

    def describe_on_path(self, name: str) -> str:
        """The first file of that name, or with no name the names of all."""
        if not name:
            names = {entry for folder in self.names.on_path for entry in entries_of(folder)}
            return "programs " + api.digest(b"\0".join(sorted(names)))
        paths = (os.path.join(folder, os.fsencode(name)) for folder in self.names.on_path)
        real = (os.path.realpath(path) for path in paths if os.path.isfile(path))
        return next((self.describe(path, status_of(path)) for path in real), "")

    def describe_names(self) -> str:
        return "names " + api.digest(self._call.keys.files())

    def counted(self, folder: bytes, entries: dict[bytes, bytes]) -> dict[bytes, bytes]:
        """A folder's entries, less caches, reports, and what the call excludes or restores."""
        keys, above = self._call.keys, self.names.name_of(folder)
        narrowed = self._call.options.exclude or self._call.options.outputs

        def counts(name: str) -> bool:
            if (
                api.is_cache(name)
                or (api.is_report(name) and not self._is_input(above, name))
                or name.endswith((".tsbuildinfo", ".venv"))
            ):
                return False
            path = os.path.normpath(f"{above}/{name}") if narrowed else ""
            return not (path and (keys.is_excluded(path) or keys.leads_to_outputs(path)))

        return {name: kind for name, kind in entries.items() if counts(os.fsdecode(name))}

    def _is_input(self, folder: str, report: str) -> bool:
        """A tracked file is no report. The commonest name is spared the scan that would tell."""
        path = os.path.normpath(f"{folder}/{report}")
        return report != ".coverage" and path in self._call.keys.files()

    def _describe_name(self, name: str, kind: str) -> str:
        """`kind` is what the read had found there."""
        if name[0] == ALL_FILES:
            return self.describe_names()
        if name[0] in (ABOVE, ON_PATH):
            return (self.describe_above if name[0] == ABOVE else self.describe_on_path)(name[1:])
        status = status_of(path := self.names.path_of(name))
        if status and name[0] == LANDMARK and self.names.name_of(path)[0] == "~":
            return "private"  # A shared result must not probe the home folder under another name.
        return (
            PRESENT if kind == PRESENT and status else self.describe(path, status, kind == LISTING)
        )

    def _change(self, name: str, was: str, now: str) -> api.Change:
        if name[0] in _WORDS:
            name = _WORDS[name[0]].format(name[1:] or "a program")
        elif was[:7] == now[:7] == LISTING:
            marks, folder = was.rpartition(" ")[2], self.names.path_of(name)
            known = {marks[at : at + 4] for at in range(0, len(marks), 4)}
            entries = self.counted(folder, entries_of(folder)).items()
            new = [entry for entry, suffix in entries if _mark(entry + suffix) not in known]
            if new and (marks or len(new) == 1):
                return api.Change(
                    "file", self.names.name_of(os.path.join(folder, min(new))), "added"
                )
            name = f"the list of files in {name}"
        return api.Change("file", name, "changed" if was and now else "added" if now else "removed")


def _mark(name: bytes) -> str:
    return api.digest(name)[:4]
