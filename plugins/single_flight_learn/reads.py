"""Turns a record into reads, once the flight has ended."""

import contextlib
import functools
import os
import re
import stat
from typing import Literal

from single_flight import api
from single_flight_learn import NAME
from single_flight_learn.digests import entries_of, stamp_of, status_of
from single_flight_learn.places import CACHE, GIT, OURS, Places
from single_flight_learn.record import Record, Seen
from single_flight_learn.world import ABOVE, NAMES, PRESENT, World

_GIT_STATE = re.compile(rb"/(HEAD|index[^/]*|packed-refs|(refs|reftable|objects|logs)/.*)$").search
_ENVIRONMENTS = re.compile(rb".*/\.[nt]ox(/[^/]+|$)").match


class Reading:
    """Made by the leader before the flight, and used by the keeper after it."""

    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        self._call, self._workspace, self._keys = call, workspace, call.keys
        self._root = os.fsencode(call.root).rstrip(b"/")
        self._own_files = set()  # Those behind the leader's output, as with `> out.txt`.
        for fd in (1, 2):
            with contextlib.suppress(OSError):
                self._own_files.add(os.fstat(fd)[1:3])
        # No audit hook sees `os.path.exists`, so the names of all files count for a host's code.
        self._names = call.keys.files() if isinstance(call.work, api.Function) else None
        self._words = os.fsencode(str(call.arguments))
        self._reads: dict[str, str] = {}
        self._changes: list[api.Change] = []
        self._git: Literal["", "config", "state"] = ""

    def trace(self, record: Record) -> api.Trace:
        self._record = record
        self._world = World(self._call, self._workspace)
        self._places = Places(self._call, self._world.home)
        self._is_made = functools.cache(self._made)
        for folder in record.moved_in:
            for parent, folders, files in os.walk(folder) if self._is_inside(folder) else ():
                for name in (*folders, *files):
                    path = os.path.join(parent, name)
                    record.paths.setdefault(path, Seen(path, None)).written = 1
        for path, seen in record.paths.items():
            if self._counts(path, seen):
                self._add(path, seen)
        writes = frozenset(
            self._relative(path) for path, seen in record.paths.items() if _wrote(path, seen)
        )
        if self._names is not None:
            moved = sorted({*self._names} ^ {*self._keys.files()} - writes)
            self._changes += [
                api.Change("file", n, "removed" if n in self._names else "added")
                for n in moved
                if n not in writes
            ]
            self._reads[NAMES] = self._world.describe_names()
        self._world.digests.save()
        reads = [
            api.Read(NAME, name, self._reads[name])
            for name in sorted(self._reads, key=self._likelihood)
        ]
        return api.Trace(
            reads, writes, list(record.gaps), self._git, str(api.Miss.of(self._changes) or "")
        )

    def _counts(self, path: bytes, seen: Seen) -> bool:
        kind = self._places.kind(path)
        if kind == OURS and seen.written:
            self._record.gaps["a call inside it has reads of its own"] = None
        if path == self._root + b"/.git":  # It is a folder in one worktree, and a file in the next.
            self._reads[".git"] = PRESENT if seen.mode else ""
            return False
        if kind == GIT and b"/modules/" not in path:
            if seen.opened or seen.listed is not None or stat.S_ISREG(seen.mode):
                asked = self._git == "state" or (seen.opened and _GIT_STATE(path))
                self._git = "state" if asked else "config"
            return False
        if kind == OURS or self._places.is_system(path):
            return False
        if (
            kind == CACHE
            and not self._is_input(path)
            and not (seen.opened and self._is_named(path))
        ):
            return False
        if (environment := _ENVIRONMENTS(path)) and (
            path == environment[0] or seen.written or self._is_made(path)
        ):
            return False
        if self._call.options.exclude or self._call.options.outputs:
            name = self._relative(path)
            if self._keys.is_excluded(name) or (
                self._keys.leads_to_outputs(name) and self._is_folder_of_outputs(seen)
            ):
                return False
        return (
            self._is_inside(path)
            or not self._is_made(os.path.dirname(path))
            or self._is_named(path)
        )

    def _add(self, path: bytes, seen: Seen) -> None:
        status, world = status_of(path), self._world
        untouched = stamp_of(path, status) == seen.stamp
        if seen.written and not (untouched and seen.opened):
            self._add_written(path, seen, status)
            return
        is_file = stat.S_ISREG(seen.mode)
        if is_file and not seen.opened and self._is_harmless(path):
            return
        if status and status[1:3] in self._own_files:
            self._reads[world.name_of(path)] = PRESENT
            return
        kind = stat.S_IFMT(status.st_mode) if status else 0
        is_marked = seen.stamp == -1
        if (
            kind != stat.S_IFMT(seen.mode)
            or is_marked
            or (not untouched and (is_file or kind == stat.S_IFLNK))
        ):
            if kind != stat.S_IFSOCK:  # Binding one makes it, unseen.
                self._changed(
                    path, "changed" if seen.mode and kind else "added" if kind else "removed"
                )
        elif kind == stat.S_IFIFO and seen.opened:
            self._record.gaps[f"it read the pipe {world.name_of(path)}"] = None
        elif seen.listed is not None and (listing := self._listing(path, seen.listed)):
            self._note(path, listing)
        elif (
            (seen.looked or kind != stat.S_IFDIR) and path != self._root and path not in world.above
        ):
            self._note(path, world.describe(path, status))

    def _add_written(self, path: bytes, seen: Seen, status: os.stat_result | None) -> None:
        """What the flight left is remembered. What it read and then changed is a changed input."""
        inside = self._is_inside(path)
        was_read = seen.opened and stat.S_ISREG(seen.mode) and not self._is_harmless(path)
        if not was_read and not (
            status and (inside or (self._is_named(path) and not seen.appended))
        ):
            if inside and seen.mode and not self._is_harmless(path):  # It removed the file.
                self._note(path, "")
            return
        if seen.appended and self._is_harmless(path):
            return
        now = self._world.describe(path, status)
        if was_read and now != f"file {seen.before}":
            self._changed(path, "changed" if now else "removed")
        elif seen.listed is not None and now and (listing := self._listing(path, seen.listed)):
            self._note(path, listing)
        else:
            self._note(path, now)

    def _listing(self, folder: bytes, first: dict[bytes, bool]) -> str:
        world, paths = self._world, self._record.paths
        now, was = world.counted(folder, entries_of(folder)), world.counted(folder, first)
        if folder == self._places.temporary and not self._is_inside(folder):
            return ""
        for name in sorted({name for name, _ in now.items() ^ was.items()}):
            path = os.path.join(folder, name)
            if not (path in paths and paths[path].written):
                self._changed(path, "added" if name in now else "removed")
        return world.describe_listing(now)

    def _note(self, path: bytes, digest: str) -> None:
        world = self._world
        self._reads[world.name_of(path)] = digest
        if self._is_inside(path):
            return
        # In another worktree, the same task would look in other places.
        folder, name = os.path.split(path)
        if folder in world.above and (not digest or digest.startswith("file")):
            self._reads[ABOVE + os.fsdecode(name)] = world.describe_above(os.fsdecode(name))
        elif self._places.may_be_relative(path):
            self._reads[self._relative(path)] = digest

    def _changed(self, path: bytes, how: str) -> None:
        self._changes.append(api.Change("file", self._world.name_of(path), how))

    def _made(self, path: bytes) -> bool:
        """Whether a path is, or is in, a folder that the flight made."""
        seen = self._record.paths.get(path)
        if path in (b"/", self._root) or (path.endswith((b"/.nox", b"/.tox"))):
            return False
        return bool(seen and seen.written) or self._is_made(os.path.dirname(path))

    def _is_folder_of_outputs(self, seen: Seen) -> bool:
        return not stat.S_ISREG(seen.mode) and (seen.listed is None or bool(seen.written))

    def _is_harmless(self, path: bytes) -> bool:
        """Whether it is a report, a log or an editor's file, which matters only if it is opened."""
        if not self._is_inside(path) or self._is_input(path):
            return False
        parts = self._relative(path).split("/")
        return any(
            api.is_report(part) or api.is_log(part) or api.is_scratch(part)
            for part in parts
            if "node_modules" not in parts and "site-packages" not in parts
        )

    def _is_input(self, path: bytes) -> bool:
        return self._is_inside(path) and self._relative(path) in self._inputs

    @functools.cached_property
    def _inputs(self) -> set[str]:
        return set(self._keys.files())

    def _is_named(self, path: bytes) -> bool:
        return (path[len(self._root) + 1 :] if self._is_inside(path) else path) in self._words

    def _is_inside(self, path: bytes) -> bool:
        return path == self._root or path.startswith(self._root + b"/")

    def _relative(self, path: bytes) -> str:
        inside = path.startswith(self._root + b"/")
        return os.fsdecode(
            path[len(self._root) + 1 :] if inside else os.path.relpath(path, self._root)
        )

    def _likelihood(self, name: str) -> tuple[bool, bool, str]:
        """A check stops at the first difference, which is most often in a file of the project."""
        return name not in self._inputs, name[0] in "/~^", name


def _wrote(path: bytes, seen: Seen) -> bool:
    """Opening a file for writing is not yet a change."""
    return bool(seen.written) and not (
        seen.before and stamp_of(path, status_of(path)) == seen.stamp
    )
