"""Turns a record into reads, once the flight has ended."""

import contextlib
import os
import stat

from single_flight import api
from single_flight_learn import NAME
from single_flight_learn.digests import entries_of, stamp_of, status_of
from single_flight_learn.git import GitUse
from single_flight_learn.names import ABOVE, ALL_FILES, LANDMARK, ON_PATH
from single_flight_learn.places import GIT, OURS, Places
from single_flight_learn.record import CHANGED, Record, Seen
from single_flight_learn.scope import Scope, has_harmless_name
from single_flight_learn.world import LISTING, PRESENT, World


class Reading:
    """Made by the leader before the flight, and used by the keeper after it."""

    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        self._call, self._workspace = call, workspace
        self._root = os.fsencode(call.root).rstrip(b"/")
        self._own_files = set()  # Those behind the leader's output, as with `> out.txt`.
        for fd in (1, 2):
            with contextlib.suppress(OSError):
                self._own_files.add(os.fstat(fd)[1:3])
        # No audit hook sees `os.path.exists`, so the names of all files count for a host's code.
        self._names = {*call.keys.files()} if isinstance(call.work, api.Function) else None
        self._reads: dict[str, str] = {}
        self._changes: list[api.Change] = []
        self._edited: set[str] = set()

    def trace(self, record: Record) -> api.Trace:
        self._record = record
        self._world = world = World(self._call, self._workspace)
        self._places = Places(self._call, world.names.home)
        self._scope = scope = Scope(self._call, self._places, record)
        record.add_moved_files(filter(scope.is_inside, record.moved_in))
        folders = {os.fsencode(os.path.realpath(f)) for f in api.git_folders(self._call.root)}
        git = GitUse(record, sorted(folders))
        for path, seen in record.paths.items():
            kind = self._places.kind(path)
            if path == self._root + b"/.git":
                self._add_git_marker(path, git.is_local)
            elif kind == OURS:
                if seen.written and not path.endswith(b".git-trace"):
                    record.gaps["a call inside it has reads of its own"] = None
            elif (kind != GIT or path in git.files) and scope.counts(path, seen):
                self._add(path, seen)
        if self._names is not None:
            for name in sorted(self._names ^ scope.inputs):
                how = "removed" if name in self._names else "added"
                self._changes.append(api.Change("file", name, how))
            self._reads[ALL_FILES] = world.describe_names()
        world.digests.save()
        return api.Trace(
            [
                api.Read(NAME, name, self._reads[name])
                for name in sorted(self._reads, key=self._rank)
            ],
            frozenset(scope.relative(p) for p, seen in record.paths.items() if _wrote(p, seen)),
            list(record.gaps),
            git.level,
            str(api.Miss.of([*dict.fromkeys(self._changes)]) or ""),
            frozenset(self._edited),
        )

    def _add_git_marker(self, path: bytes, is_local: bool) -> None:
        """It is a folder in one worktree and a file in the next, so its digest tells them apart."""
        status = status_of(path)
        self._reads[".git"] = (
            PRESENT if status and not is_local else self._world.describe(path, status)
        )

    def _add(self, path: bytes, seen: Seen) -> None:
        status = status_of(path)
        untouched = stamp_of(path, status) == seen.stamp
        if seen.written and not (untouched and seen.opened):
            self._add_written(path, seen, status)
        elif status and status[1:3] in self._own_files:
            self._reads[self._world.names.name_of(path)] = PRESENT
        elif stat.S_ISREG(seen.mode) and status and self._is_passed_over(path, seen):
            self._note(path, PRESENT)
        else:
            self._add_read(path, seen, status, untouched)

    def _is_passed_over(self, path: bytes, seen: Seen) -> bool:
        """Tools stat the logs and reports beside their sources, whose content is then no input."""
        name = os.fsdecode(os.path.basename(path))
        return not seen.opened and has_harmless_name(name) and self._scope.is_harmless(path)

    def _add_read(
        self, path: bytes, seen: Seen, status: os.stat_result | None, untouched: bool
    ) -> None:
        world, kind = self._world, _kind_of(status)
        edited = not untouched and kind in (stat.S_IFREG, stat.S_IFLNK)
        if edited or kind != stat.S_IFMT(seen.mode) or seen.stamp == CHANGED:
            if kind != stat.S_IFSOCK:  # Binding one makes it, unseen.
                self._changed(path, seen.mode, kind)
        elif kind == stat.S_IFIFO and seen.opened:
            self._record.gaps[f"it read the pipe {world.names.name_of(path)}"] = None
        elif seen.listed is not None and not self._is_temporary_folder(path):
            self._add_listing(path, seen.listed)
        elif kind != stat.S_IFDIR or (seen.looked and not world.names.leads_to_landmark(path)):
            self._note(path, world.describe(path, status))

    def _add_written(self, path: bytes, seen: Seen, status: os.stat_result | None) -> None:
        """What the flight left is remembered. What it read and then changed is a changed input."""
        scope, kind = self._scope, _kind_of(status)
        inside, harmless = scope.is_inside(path), scope.is_harmless(path)
        was_read = seen.opened and (stat.S_ISREG(seen.mode) or (seen.appended and bool(status)))
        # Tools look for their report before they write it, and then do the same either way.
        probed = seen.probed and (not harmless or scope.is_log(path))
        is_log = seen.appended and not was_read and (harmless or not inside)
        measured = probed and not is_log and stat.S_ISREG(seen.mode)
        came_or_went = probed and kind != stat.S_IFMT(seen.mode)
        resized = measured and status and status.st_size != seen.size
        edited = was_read and self._world.describe(path, status) != f"file {seen.before}"
        if came_or_went or resized or edited:  # The next run would find something else there.
            self._changed(path, seen.mode, kind)
        elif not status:
            if probed and inside:
                self._note(path, "")
        elif is_log:
            if probed:
                self._note(path, PRESENT)
        elif was_read or measured or inside or scope.is_named(path):
            if seen.listed is not None and kind == stat.S_IFDIR:
                self._add_listing(path, entries_of(path) if not seen.mode else seen.listed)
            else:
                self._note(path, self._world.describe(path, status))

    def _add_listing(self, folder: bytes, first: dict[bytes, bytes]) -> None:
        world = self._world
        now, was = world.counted(folder, entries_of(folder)), world.counted(folder, first)
        for name in sorted({name for name, _ in now.items() ^ was.items()}):
            path = os.path.join(folder, name)
            seen = self._record.paths.get(path)
            # The next run would list the same, if the flight's own write left no mark on it.
            if not (seen and seen.written and self._leaves_no_mark(path, seen)):
                self._changed(path, name in was, name in now)
        self._note(folder, world.describe_listing(now))

    def _leaves_no_mark(self, path: bytes, seen: Seen) -> bool:
        return _kind_of(status_of(path)) == stat.S_IFMT(seen.mode) or self._scope.is_harmless(path)

    def _is_temporary_folder(self, path: bytes) -> bool:
        return path == self._places.temporary and not self._scope.is_inside(path)

    def _note(self, path: bytes, digest: str) -> None:
        world = self._world
        self._reads[known_as := world.names.name_of(path)] = digest
        # In another worktree, or on another machine, the same task would look in other places.
        folder, name = os.path.split(path)
        on_path = world.names.on_path if self._workspace.is_portable else ()
        if folder in on_path:
            self._reads[ON_PATH + os.fsdecode(name)] = world.describe_on_path(os.fsdecode(name))
        if path in on_path and digest.startswith(LISTING):
            self._reads[ON_PATH] = world.describe_on_path("")
        if self._scope.is_inside(path) or known_as[0] == LANDMARK:
            return
        if folder in world.names.above and (not digest or digest.startswith("file")):
            self._reads[ABOVE + os.fsdecode(name)] = world.describe_above(os.fsdecode(name))
        elif self._places.may_be_relative(path):
            self._reads[self._scope.relative(path)] = digest

    def _changed(self, path: bytes, was_there: int, is_there: int) -> None:
        how = "changed" if was_there and is_there else "added" if is_there else "removed"
        self._changes.append(api.Change("file", self._world.names.name_of(path), how))
        if not ((seen := self._record.paths.get(path)) and seen.written):
            self._edited.add(self._world.names.name_of(path))

    def _rank(self, name: str) -> tuple[int, bool, bool, str]:
        """A check stops at the first difference, which is most often in a file of the project."""
        is_alias = name.startswith((ABOVE, ON_PATH, "../"))  # A miss should name the path itself.
        is_own_listing = self._reads[name].startswith(LISTING) and name[0] not in "/~$"
        place = 0 if is_own_listing and not is_alias else 1 if name in self._scope.inputs else 2
        return place, is_alias, name[0] in "/~^$", name


def _kind_of(status: os.stat_result | None) -> int:
    return stat.S_IFMT(status.st_mode) if status else 0


def _wrote(path: bytes, seen: Seen) -> bool:
    """Opening a file for writing is not yet a change."""
    return bool(seen.written) and not (
        seen.before and stamp_of(path, status_of(path)) == seen.stamp
    )
