"""What a flight's use of git's own folders amounts to."""

import re
import stat
from typing import Literal

from single_flight_learn.record import Record, Seen

# Git rewrites and repacks these at will, so they count by what they mean, which the core knows.
_STATE = re.compile(rb"HEAD|(shared)?index[^/]*|packed-refs|(refs|reftable|objects)(/.*)?")
_CONFIG = re.compile(rb"config|info/exclude|shallow|MERGE_HEAD")
# These say only how the worktrees are laid out.
_LAYOUT = re.compile(rb"|commondir|gitdir|locked|worktrees|info|logs|hooks")
# Git, or a search for virtualenvs, looks for these, and they are rarely there.
_RARE = re.compile(rb"config\.worktree|info/.*|pyvenv\.cfg|conda-meta(/history)?")
_WORKTREE = re.compile(rb"^worktrees/[^/]+/?")


class GitUse:
    def __init__(self, record: Record, folders: list[bytes]) -> None:
        self.level: Literal["", "config", "state"] = ""
        self.files: set[bytes] = set()  # Such as COMMIT_EDITMSG. They count as any file does.
        self.is_local = False  # Whether another worktree would have read other files.
        for path, seen in record.paths.items():
            for folder in folders:
                if path.startswith(folder) and path[len(folder) : len(folder) + 1] in b"/":
                    self._add(path, _WORKTREE.sub(b"", path[len(folder) + 1 :]), seen)
                    break

    def _add(self, path: bytes, name: bytes, seen: Seen) -> None:
        is_passed = stat.S_ISDIR(seen.mode) and seen.listed is None
        if _STATE.fullmatch(name):
            self.level = self.level if is_passed else "state"
        elif _CONFIG.fullmatch(name):
            self.level = self.level or "config"
        elif not _LAYOUT.fullmatch(name) and not name.endswith(b".lock"):
            self.files.add(path)
            self.is_local |= bool(seen.mode) or not _RARE.fullmatch(name)
