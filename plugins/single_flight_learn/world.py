"""Describes a path as a learned read does, so that the two can be compared.

A read's name is a path relative to the worktree, to `~`, or to the root. `^NAME` is that name in
every folder above the worktree, where tools look for their settings, and `*` is the names of all
input files. A digest is empty for a missing path, and otherwise starts with what was found.
"""

import functools
import os
import stat
from collections.abc import Sequence

from single_flight import api
from single_flight_learn.digests import Digests, entries_of, status_of

ABOVE, NAMES = "^", "*"
FOLDER, LISTING, PRESENT = "folder", "listing", "present"


class World:
    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        self._call, self._workspace = call, workspace
        self._root = os.fsencode(call.root).rstrip(b"/")
        self.home = os.fsencode(os.path.realpath(call.env.get("HOME") or os.path.expanduser("~")))
        self.above = [os.fsencode(folder) for folder in api.ancestors(call.root)[1:]]
        self.digests = Digests(workspace)
        self._now = functools.cache(self._describe_name)

    def check(self, reads: Sequence[api.Read]) -> api.Miss | None:
        try:
            for _, name, was in reads:
                if (now := self._now(name, was if was == PRESENT else was[:7] == LISTING)) != was:
                    return api.Miss.of([self._change(name, was, now)])
            return None
        finally:
            self.digests.save()

    def name_of(self, path: bytes) -> str:
        if path == self._root or path.startswith(self._root + b"/"):
            name = os.fsdecode(path[len(self._root) + 1 :]) or "."
            return f"./{name}" if name[0] in "^*~" else name
        if self.home != b"/" and path.startswith(self.home + b"/"):
            return "~" + os.fsdecode(path[len(self.home) :])
        return os.fsdecode(path)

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

    def describe_listing(self, entries: dict[bytes, bool]) -> str:
        """Each entry has a short digest of its own, so that a miss can name a new one."""
        names = sorted(name + b"/" * is_folder for name, is_folder in entries.items())
        marks = "".join(map(_mark, names)) if len(names) <= 100 else ""
        return f"{LISTING} {api.digest(b'\0'.join(names))} {marks}"

    def describe_above(self, name: str) -> str:
        paths = (os.path.join(folder, os.fsencode(name)) for folder in self.above)
        return " ".join(filter(None, (self.describe(path, status_of(path)) for path in paths)))

    def describe_names(self) -> str:
        return "names " + api.digest(self._call.keys.files())

    def counted(self, folder: bytes, entries: dict[bytes, bool]) -> dict[bytes, bool]:
        """A folder's entries, less caches, reports, and what the call excludes or restores."""
        keys, above = self._call.keys, self.name_of(folder)
        narrowed = self._call.options.exclude or self._call.options.outputs

        def counts(name: str) -> bool:
            if (
                api.is_cache(name)
                or api.is_report(name)
                or name.endswith((".tsbuildinfo", ".venv"))
            ):
                return False
            path = os.path.normpath(f"{above}/{name}") if narrowed else ""
            return not (path and (keys.is_excluded(path) or keys.leads_to_outputs(path)))

        return {name: kind for name, kind in entries.items() if counts(os.fsdecode(name))}

    def _path_of(self, name: str) -> bytes:
        path = os.fsencode(name)
        if name[0] in "/~":
            return path if name[0] == "/" else self.home + path[1:]
        return (
            os.path.normpath(self._root + b"/" + path)
            if name[0] == "."
            else self._root + b"/" + path
        )

    def _describe_name(self, name: str, how: str | bool) -> str:
        if name[0] in (ABOVE, NAMES):
            return self.describe_above(name[1:]) if name[0] == ABOVE else self.describe_names()
        status = status_of(path := self._path_of(name))
        return PRESENT if how == PRESENT and status else self.describe(path, status, how is True)

    def _change(self, name: str, was: str, now: str) -> api.Change:
        if name[0] in (ABOVE, NAMES):
            name = f"{name[1:]} above the worktree" if name[0] == ABOVE else "the list of files"
        elif was[:7] == now[:7] == LISTING:
            marks, folder = was.rpartition(" ")[2], self._path_of(name)
            known = {marks[at : at + 4] for at in range(0, len(marks), 4)}
            entries = self.counted(folder, entries_of(folder)).items()
            new = [
                entry
                for entry, is_folder in entries
                if _mark(entry + b"/" * is_folder) not in known
            ]
            if new and (marks or len(new) == 1):
                return api.Change("file", self.name_of(os.path.join(folder, min(new))), "added")
            name = f"the list of files in {name}"
        return api.Change("file", name, "changed" if was and now else "added" if now else "removed")


def _mark(name: bytes) -> str:
    return api.digest(name)[:4]
