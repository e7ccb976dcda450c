"""Lets whoever is deleting a worktree's state finish, before its files are put back."""

import os
import time

from single_flight.system import files
from single_flight.workspace.worktree import STATE

_PATIENCE = 5.0


class Removal:
    """`git clean` and `rm -r` fail if a file appears in a folder that they have just emptied."""

    def __init__(self, path: str) -> None:
        """Made while the file at `path` is in place."""
        above, found, _ = path.replace(os.sep, "/").rpartition(f"/{STATE}/")
        self._top = f"{above}/{STATE}" if found else ""
        self._edition = self._current_edition()
        self._noticed = 0.0

    def is_over(self) -> bool:
        """Asked once the file has gone. A folder that stays was not to be deleted whole."""
        self._noticed = self._noticed or time.monotonic()
        made_anew = self._current_edition() not in (0, self._edition)
        gone = not os.path.isdir(self._top)
        return gone or made_anew or time.monotonic() > self._noticed + _PATIENCE

    def _current_edition(self) -> int:
        return files.signature(f"{self._top}/.gitignore") if self._top else 0
