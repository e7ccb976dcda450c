"""Removes state while other callers are at work, and takes nothing that one of them holds."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator

from single_flight.flights.flight import HEADER, LIVE, Flight
from single_flight.workspace.folders import Workspace


def children(folder: str) -> list[str]:
    """The paths in a folder. No link is followed, since a repository could have shipped it."""
    with contextlib.suppress(OSError):
        if not os.path.islink(folder):
            with os.scandir(folder) as entries:
                return [f"{folder}/{entry.name}" for entry in entries if not entry.is_symlink()]
    return []


class StateRemover:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.freed = 0

    def files(self, paths: Iterable[str]) -> None:
        """A lock file goes only while we hold it. A caller who had opened it then makes another."""
        for path in paths:
            if not _is_lock(path):
                self._unlink(path)
            elif self._workspace.config.locks == "kernel" and os.path.isfile(path):
                with self._holding(path) as held:
                    if held:
                        self._unlink(path)

    def leftovers(self, task: str) -> None:
        """Remove what killed callers have left in a task's folder, such as a flight's log."""
        if children(f"{task}/flights") or os.path.isdir(f"{task}/stage"):
            with self._holding(f"{task}/callers") as held:
                if held and not self._has_flight(task):
                    self._tree(f"{task}/flights")
                    self._tree(f"{task}/stage")

    def task(self, task: str) -> None:
        """Remove a task's folder, unless the task has a caller or a flight."""
        callers = f"{task}/callers"
        with self._holding(callers) as held:
            if not held or self._has_flight(task):
                return
            self._tree(f"{task}/flights")
            self._tree(f"{task}/stage")
            self.files(path for path in children(task) if path != callers)
            if self._workspace.config.locks == "kernel":
                self._unlink(callers)
        with contextlib.suppress(OSError):
            os.rmdir(task)

    def _has_flight(self, task: str) -> bool:
        paths = (path for path in children(f"{task}/flights") if path.endswith((LIVE, HEADER)))
        for flight in (Flight(self._workspace, path.rpartition(".")[0]) for path in paths):
            header = flight.header()
            # Our latches cannot tell whether a flight under another provider's is over.
            if flight.is_live() or (header and header.locks != self._workspace.config.locks):
                return True
        return False

    @contextlib.contextmanager
    def _holding(self, path: str) -> Iterator[bool]:
        with contextlib.closing(self._workspace.latch(path)) as latch:
            try:
                held = not os.path.islink(path) and latch.take()
            except OSError:
                held = False
            try:
                yield held
            finally:
                latch.release()

    def _tree(self, folder: str) -> None:
        if os.path.islink(folder):
            return
        for parent, folders, names in os.walk(folder, topdown=False):
            for name in (*names, *folders):
                self._unlink(f"{parent}/{name}")
            with contextlib.suppress(OSError):
                os.rmdir(parent)

    def _unlink(self, path: str) -> None:
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                os.unlink(path)
                self.freed += status.st_size


def _is_lock(path: str) -> bool:
    return path.endswith(("/lock", ".lock")) or os.path.dirname(path).endswith("/locks")
