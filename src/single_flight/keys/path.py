"""The digest of what each name on `PATH` resolves to. Spelling and order count only for that."""

import os
import stat
from collections.abc import Iterator, Sequence

from single_flight.keys.program_digests import cheap_digest, portable_digest, program_digest
from single_flight.model.key import Memo
from single_flight.system import files
from single_flight.system.paths import within
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_SHIMS = 16
_PACKAGED = 256  # A larger folder is a package manager's, which replaces files and never edits.

type Entries = dict[str, os.DirEntry[str]]


class PathReader:
    def __init__(
        self, workspace: Workspace, folders: list[str], temporary: list[str], memo: Memo
    ) -> None:
        self._workspace = workspace
        self._temporary = temporary
        self._folders = folders
        self._memo = memo

    def digest(self) -> str:
        taken: set[str] = set()
        parts = []
        for folder in self._folders:
            self._memo.watch(folder)
            try:
                with os.scandir(folder) as listed:
                    entries = files.by_name(listed)
            except OSError:
                self._memo.distrust(folder)
                continue
            if found := self._describe(folder, entries, sorted(entries.keys() - taken)):
                parts.append(state.digest(found))
            taken.update(entries)
        return "#" + state.digest(sorted(parts))

    def _describe(self, folder: str, entries: Entries, names: list[str]) -> Sequence[object]:
        workspace = self._workspace
        if workspace.is_portable:
            return self._describe_portably(folder, entries, names)
        if files.LISTS_INODES and len(entries) > _PACKAGED and not within(folder, workspace.root):
            inodes = sum(entries[name].inode() for name in names)
            return names and [folder, "/".join(names), inodes]
        found = dict(self._executables(entries, names))
        if not found:
            return []
        if within(folder, workspace.root):
            if _has_packages_only(folder, entries):
                return [workspace.relative(folder), *found]
            identities = [cheap_digest(workspace, entries[name].path) for name in found]
            return [workspace.relative(folder), *found, *identities]
        if len(entries) <= _SHIMS and folder in self._temporary:
            return [[name, program_digest(workspace, entries[name].path)] for name in found]
        return [folder, *([name, s.st_size, s.st_mtime_ns] for name, s in found.items())]

    def _describe_portably(self, folder: str, entries: Entries, names: list[str]) -> list[object]:
        found = dict(self._executables(entries, names, watch=len(entries) <= _PACKAGED))
        if _has_packages_only(folder, entries):
            return [name for name in found if "activate" not in name.lower()]
        return [[name, portable_digest(self._workspace, entries[name].path)] for name in found]

    def _executables(
        self, entries: Entries, names: list[str], watch: bool = True
    ) -> Iterator[tuple[str, os.stat_result]]:
        for name in names:
            if watch:
                self._memo.watch(entries[name].path)
            try:
                status = os.stat(entries[name].path)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode) and status.st_mode & 0o111:
                yield name, status


def _has_packages_only(folder: str, entries: Entries) -> bool:
    """Whether the installed packages say what a folder's programs are."""
    return folder.endswith(os.path.normpath("/node_modules/.bin")) or "activate" in entries
