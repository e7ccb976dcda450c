"""Decides which files count, by walking the worktree."""

import contextlib
import itertools
import math
import os
import posixpath
from array import array
from collections.abc import Callable
from typing import NamedTuple

from single_flight.model.errors import UsageError
from single_flight.system import files
from single_flight.system.paths import relative_path, within
from single_flight.tree import harmless, rows
from single_flight.tree.clock import Clock
from single_flight.tree.git import Repository
from single_flight.tree.listing import Folder, Listing, Selection, link_text, read_folder
from single_flight.tree.patterns import Pattern, join, lineage, matcher
from single_flight.workspace.worktree import cache_folder, git_folders

MOST_FILES = 2_000_000
_ENVIRONMENTS = {"pyvenv.cfg", "conda-meta"}


class _Scope(NamedTuple):
    """What holds for everything under a folder."""

    git: Repository | None = None
    base: str = ""  # The folder of that repository.
    ignored: bool = False
    only_tracked: bool = False
    derived: bool = False  # A plugin knows that it is read, even if it looks harmless.
    glob: Callable[[str], bool] | None = None  # Only what matches counts.
    deepest: float = math.inf  # The most slashes in a path that it can match.


def walk(
    root: str, selection: Selection, clock: Clock, foresee: Callable[[list[bytes]], None] | None
) -> Listing:
    """`foresee` may be given most of the files, and a few others, well before the walk ends."""
    with contextlib.ExitStack() as closers:
        return _Walk(root, selection, clock, closers, foresee).listing()


def _encoded(paths: list[str]) -> list[bytes]:
    return rows.split(os.fsencode("\0".join([*paths, ""])))


class _Walk:
    def __init__(
        self,
        root: str,
        selection: Selection,
        clock: Clock,
        closers: contextlib.ExitStack,
        foresee: Callable[[list[bytes]], None] | None,
    ) -> None:
        self._root = root
        self._inputs = selection.inputs
        self._excluded = selection.dropped
        self._dropped = matcher(selection.dropped)
        self._near_dropped = tuple(pattern.path for pattern in selection.dropped)
        self._foresee = foresee
        self._clock = clock
        self._closers = closers
        self._cache = relative_path(os.path.realpath(cache_folder()), root)
        self._tracked: set[str] = set()
        self._tracked_folders: set[str] = set()
        self._files: list[str] = []
        self._ignored: list[str] = []  # The topmost ignored paths.
        self._reports: list[str] = []
        self._empty: list[str] = []
        self._whole: set[str] = set()  # Folders in which all counts.
        self._links: dict[str, str] = {}
        self._rules: dict[str, int] = {}
        self._folders: dict[str, tuple[int, bytes]] = {}
        self._pending: list[tuple[str, _Scope]] = []
        self._linked: list[tuple[str, _Scope]] = []
        self._followed: set[str] = set()

    def listing(self) -> Listing:
        top = self._enter_repository("", _Scope()) if self._exists(".git") else _Scope()
        for pattern in self._inputs:
            self._add_input(pattern, top)
        if not self._inputs:
            self._descend("", top)
        folders = self._folders
        return Listing(
            rows.join(sorted(set(_encoded(self._files)))),
            self._links,
            self._rules,
            os.fsencode("".join(f"{folder or '.'}\0" for folder in folders)),
            array("q", (signature for signature, _ in folders.values())),
            b"".join(entries for _, entries in folders.values()),
            rows.join(_encoded(self._ignored)),
            self._reports,
            sorted(self._empty),
        )

    def _add_input(self, pattern: Pattern, top: _Scope) -> None:
        path, before = pattern.path, len(self._files)
        full = os.path.join(self._root, path)
        inside = os.path.realpath(full) == os.path.normpath(full) and not path.startswith("..")
        if any(map(matcher(pattern.unless), lineage(path))):
            return
        self._dropped = matcher((*self._excluded, *pattern.unless))
        if pattern.derived and any(map(self._dropped, lineage(path))):
            return
        scope = (top if inside else _Scope())._replace(derived=pattern.derived)
        for folder in lineage(path)[:-1] if scope.git else ():
            self._note_rule(join(folder, ".gitignore"))
        if path:  # To notice if it goes, or becomes something else.
            self._read(posixpath.dirname(path))
            self._note_link(path)
        if os.path.isdir(full):
            ignored = bool(path) and self._ignores(path, scope)
            self._ignored += [path] if ignored else []
            glob = matcher([pattern._replace(unless=())]) if pattern.glob else None
            deepest = math.inf if "**" in pattern.glob else join(path, pattern.glob).count("/")
            self._descend(path, scope._replace(ignored=ignored, glob=glob, deepest=deepest))
        elif os.path.lexists(full) and not pattern.glob:
            self._files.append(path)
        empty = len(self._files) == before and (pattern.glob or not os.path.lexists(full))
        if empty and not pattern.derived:
            raise UsageError(f"inputs: {pattern.written} matches nothing in {self._root}")

    def _descend(self, top: str, scope: _Scope) -> None:
        self._visit(top, scope, self._read(top))
        while self._pending or self._linked:
            if self._pending:
                folder, scope = self._pending.pop()
            else:  # Links come last, when it is known which of their targets count anyway.
                self._linked.sort(key=lambda link: link[0], reverse=True)
                folder, scope = self._linked.pop()
                if not self._should_follow(folder):
                    continue
            entries = self._read(folder)
            names = entries.names()
            if names & _ENVIRONMENTS and folder not in self._tracked_folders:
                continue
            if ".git" in names and not scope.ignored:
                if os.path.exists(f"{git_folders(os.path.join(self._root, folder))[0]}/commondir"):
                    continue  # Another worktree.
                scope = self._enter_repository(folder, scope)
            elif ".git" in names and os.path.isfile(os.path.join(self._root, folder, ".git")):
                continue
            found = len(self._files), len(self._pending)
            self._visit(folder, scope, entries)
            if found == (len(self._files), len(self._pending)):
                self._note_empty(folder, scope, names)
            if len(self._files) + len(self._folders) > MOST_FILES:
                raise UsageError(
                    f"{self._root} has more than {MOST_FILES:,} files; name the task's inputs"
                )

    def _visit(self, folder: str, scope: _Scope, entries: Folder) -> None:
        prefix = folder and f"{folder}/"
        if not (scope.only_tracked or self._inputs):
            self._whole.add(folder)
        if not scope.ignored and ".gitignore" in entries.names():
            self._note_rule(f"{prefix}.gitignore")
        paths = [*itertools.filterfalse(self._dropped, [prefix + name for name in entries.files])]
        if not scope.glob and self._tracked.issuperset(paths):  # As in most folders.
            self._files += paths
        else:
            self._files += [p for p in paths if self._counts(p, p[len(prefix) :], scope)]
        for entry in entries.others:
            name = entry.name
            path = prefix + name
            if self._dropped(path):
                continue
            if entry.is_symlink():
                self._visit_link(path, name, scope)
            elif entry.is_dir() and (inner := self._scope_of(path, name, scope)):
                self._pending.append((path, inner))

    def _note_empty(self, folder: str, scope: _Scope, names: set[str]) -> None:
        """A task can see that it is there. One that is on the way to outputs is the task's own."""
        leads_out = any(folder in lineage(path) for path in self._near_dropped)
        holds_dropped = any(self._dropped(f"{folder}/{name}") for name in names)
        if not (scope.ignored or scope.glob or scope.only_tracked or leads_out or holds_dropped):
            self._empty.append(folder)

    def _visit_link(self, path: str, name: str, scope: _Scope) -> None:
        full = os.path.join(self._root, path)
        if os.path.isdir(full):
            if inner := self._scope_of(path, name, scope):
                self._note_link(path)
                self._linked.append((path, inner._replace(git=None)))  # git sees no further.
            elif path in self._tracked:
                self._note_link(path)
        elif self._counts(path, name, scope):
            self._note_link(path)
            self._note_rule(path)  # Its target may come, go, or become a folder.
            if os.path.isfile(full):
                self._files.append(path)

    def _counts(self, path: str, name: str, scope: _Scope) -> bool:
        if scope.glob:
            return scope.glob(path)
        return path in self._tracked or self._untracked(path, name, scope) is not None

    def _scope_of(self, path: str, name: str, scope: _Scope) -> _Scope | None:
        """What holds under a folder, if anything there can count."""
        if scope.glob and scope.glob(path):
            return scope._replace(glob=None, ignored=self._ignores(path, scope))
        if scope.glob and path.count("/") >= scope.deepest:
            return None
        if path in self._tracked_folders and name != ".single-flight":
            return scope._replace(only_tracked=True) if harmless.is_cache(name) else scope
        return self._untracked(path, name, scope)

    def _untracked(self, path: str, name: str, scope: _Scope) -> _Scope | None:
        """What holds at a path that git does not track, unless it is harmless or a report."""
        if scope.only_tracked or harmless.is_cache(name) or path == self._cache:
            return None
        ignored = self._ignores(path, scope)
        if not scope.derived:
            if harmless.is_report(name) or self._holds_reports(path, name, ignored):
                self._reports.append(path)
                return None
            if ignored and (
                harmless.is_log(name) or harmless.is_scratch(name) or harmless.is_cache_path(path)
            ):
                return None
        if ignored and not scope.ignored:
            self._ignored.append(path)
            return scope._replace(ignored=True)
        return scope

    def _holds_reports(self, path: str, name: str, ignored: bool) -> bool:
        marks = (f"{path}/{mark}" for mark in ["."] * ignored + [*harmless.REPORT_MARKS])
        return name in harmless.REPORT_FOLDERS and any(map(self._exists, marks))

    def _ignores(self, path: str, scope: _Scope) -> bool:
        if scope.ignored or path in self._tracked:
            return scope.ignored
        if scope.git:
            return scope.git.ignores(path[len(scope.base) :].lstrip("/"))
        return path.endswith((".log", ".egg-info", ".tsbuildinfo", "~"))

    def _should_follow(self, link: str) -> bool:
        target = os.path.realpath(os.path.join(self._root, link))
        relative = relative_path(target, self._root)
        if relative in self._whole or target in self._followed or within(self._root, target):
            return False
        self._followed.add(target)
        return True

    def _enter_repository(self, folder: str, scope: _Scope) -> _Scope:
        git = self._closers.enter_context(
            contextlib.closing(Repository(os.path.join(self._root, folder)))
        )
        for path in git.rule_files():
            self._note_rule(path)
        tracked = git.tracked()
        if self._foresee and not folder and not self._inputs:
            likely = [path for path in tracked if not path.startswith(self._near_dropped)]
            self._foresee(_encoded(likely))
        self._tracked.update([f"{folder}/{path}" for path in tracked] if folder else tracked)
        for parent in {path.rpartition("/")[0] for path in tracked}:
            parent = join(folder, parent).rstrip("/")
            while parent and parent not in self._tracked_folders:
                self._tracked_folders.add(parent)
                parent = posixpath.dirname(parent)
        return scope._replace(git=git if git.works else None, base=folder)

    def _read(self, folder: str) -> Folder:
        found = read_folder(os.path.join(self._root, folder), self._clock)
        self._folders.setdefault(folder, (found.signature, found.digest))
        return found

    def _note_rule(self, path: str) -> None:
        full = os.path.join(self._root, path)
        self._rules.setdefault(path, files.signature(full))
        with contextlib.suppress(OSError):
            self._clock.settle(files.changed_at(full))

    def _note_link(self, path: str) -> None:
        if text := link_text(os.path.join(self._root, path)):
            self._links[path] = text

    def _exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._root, path))
