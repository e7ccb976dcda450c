"""Where a worktree's state lives."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Mapping

from single_flight.model.config import Config
from single_flight.model.latch import Latch
from single_flight.system import files
from single_flight.system.stdin import open_standard_streams
from single_flight.workspace import state
from single_flight.workspace.worktree import STATE, cache_folder, git_folders, local_folder

WORKTREE = "worktree"


class Workspace:
    """A worktree, its config, and the folders that hold its state.

    Any of the folders may be read-only, so writers try them in turn and readers look in all.
    """

    def __init__(
        self, root: str, config: Config, latch: Callable[..., Latch], create: bool = True
    ) -> None:
        open_standard_streams()  # Otherwise a state file could become one of them.
        self.root = root
        # Folders by names that stand for them. Only a call that shares between machines has more.
        self.landmarks = {WORKTREE: root}
        self.config = config
        self.latch = latch
        self.repository = state.slug(git_folders(root)[1])
        self.cache = cache_folder() if _trusted(os.path.realpath(cache_folder()), create) else None
        self.local = None
        if _trusted(os.path.join(root, STATE), create):
            if create:
                state.ignore_in_git(os.path.join(root, STATE))
            local = local_folder(root)
            self.local = local if _trusted(local, create=False) else None

    @property
    def shared(self) -> list[str]:
        """Folders for what all worktrees share: the cache, and else the worktree's own."""
        return [folder for folder in (self.cache, self.local) if folder]

    @property
    def own(self) -> list[str]:
        """Folders for this worktree alone: its own, and else its corner of the cache."""
        corner = self.cache and f"{self.cache}/worktrees/{state.slug(self.root)}"
        return [folder for folder in (self.local, corner) if folder]

    def task_folders(self, name: str) -> list[str]:
        return [f"{folder}/tasks/{state.slug(name)}" for folder in self.own]

    @property
    def is_portable(self) -> bool:
        """Whether other machines must be able to match the call's key."""
        return len(self.landmarks) > 1

    def relative(self, text: str) -> str:
        """Text as any worktree would have it, and any machine if the call is portable."""
        for name, path in sorted(self.landmarks.items(), key=lambda each: -len(each[1])):
            if path in text:
                text = re.sub(re.escape(path) + r"(?![\w.-])", f"<{name}>", text)
        return text

    def moves_from(self, worktree: str, landmarks: Mapping[str, str]) -> dict[str, str]:
        """Where another caller's folders are here. It is empty if all are in the same places."""
        theirs = {**landmarks, WORKTREE: worktree}
        moves = {path: self.landmarks.get(name, path) for name, path in theirs.items()}
        return moves if any(there != here for there, here in moves.items()) else {}


def _trusted(folder: str, create: bool) -> bool:
    """Whether a state folder is the user's own, and no link."""
    if create and not os.path.lexists(folder):
        with contextlib.suppress(OSError):
            state.make_parent(f"{folder}/file")
    try:
        status = os.lstat(folder)
    except OSError:
        return True  # Someone who may write there can still create it.
    return stat.S_ISDIR(status.st_mode) and files.is_mine(status)
