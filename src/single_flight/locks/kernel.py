"""The built-in latch: a kernel lock on a file."""

import _thread
import contextlib
import os
import time

from single_flight.hookspecs import hookimpl
from single_flight.model.config import Config
from single_flight.model.errors import UsageError
from single_flight.model.latch import Latch
from single_flight.system import files
from single_flight.system.paths import within
from single_flight.workspace import state
from single_flight.workspace.worktree import STATE, cache_folder
lazy from single_flight.system.anchor import Anchor
lazy from single_flight.workspace.removal import Removal


@hookimpl(trylast=True)
def single_flight_latch(config: Config, address: str) -> Latch | None:
    return (
        KernelLatch(address)
        if config.locks == "kernel" and not address.startswith("team:")
        else None
    )


class KernelLatch(Latch):
    """It keeps its file open, so it goes on respecting a holder whose file has been deleted.

    A newcomer would lock a new file, so a task's locks are also anchored outside the state.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._fd = -1
        self._probe = -1
        self._deleted: list[int] = []
        self._shared: bool | None = None  # How it is held, if it is.
        self._freed: _thread.LockType | None = None
        self._anchor = _anchor_of(path)
        self._removal: Removal | None = None

    def take(self, shared: bool = False) -> bool:
        anchor = self._anchor
        try:
            if not self._take_file(shared):
                return False
        except OSError as error:
            if not anchor or error.errno not in files.NO_ROOM:
                raise
            if anchor.take(shared) and not anchor.held:
                raise
            self._shared = shared if anchor.held else None
            return anchor.held
        self._shared, self._removal = shared, Removal(self._path)
        if anchor and not anchor.take(shared):
            self.release()
        return self._shared is not None

    def release(self) -> None:
        if self._shared is not None:
            self._shared = None
            if self._anchor:
                self._anchor.release()
            for fd in self._files():
                files.unlock(fd)

    def held(self) -> bool:
        try:
            if self._probe < 0:
                self._probe = files.open_file(self._path)
        except OSError:
            return False
        if not self._try(self._probe, True):
            return True
        files.unlock(self._probe)
        return False

    def keep(self) -> bool:
        if self._shared is None or self._is_current():
            return self._shared is not None
        if self._removal and not os.path.exists(self._path) and not self._removal.is_over():
            return True
        try:  # The file was deleted, and newcomers would lock another: lock that one too.
            fd = self._open()
        except OSError:
            return True
        if not self._try(fd, self._shared):
            os.close(fd)
            return bool(self._anchor and self._anchor.held)
        self._deleted.append(self._fd)
        self._fd, self._removal = fd, Removal(self._path)
        return True

    def wait(self, timeout: float) -> None:
        if self._freed is None and self.held():
            # A lock cannot be waited for with a time limit, but a thread that waits for it can.
            self._freed = _thread.allocate_lock()
            self._freed.acquire()
            _thread.start_new_thread(_signal_when_free, (os.dup(self._probe), self._freed))
        if self._freed is None:
            time.sleep(min(timeout, 0.001))
        elif self._freed.acquire(timeout=timeout):
            self._freed = None

    def descriptors(self) -> list[int]:
        return self._files() + ([self._anchor.fd] if self._anchor and self._anchor.held else [])

    def close(self) -> None:
        if self._anchor:
            self._anchor.close()
        for fd in (*self._files(), self._probe):
            if fd >= 0:
                os.close(fd)
        self._fd = self._probe = -1
        self._deleted = []
        self._shared = None

    def _files(self) -> list[int]:
        return [fd for fd in (self._fd, *self._deleted) if fd >= 0]

    def _take_file(self, shared: bool) -> bool:
        while True:
            if self._fd < 0:
                self._fd = self._open()
            if not self._try(self._fd, shared):
                return False
            if self._is_current():
                return True
            files.unlock(self._fd)
            os.close(self._fd)
            self._fd = -1

    def _open(self) -> int:
        for _ in range(20):  # Its folder may be in the middle of being deleted.
            with contextlib.suppress(FileNotFoundError):
                return files.open_lock(self._path)
            with contextlib.suppress(FileNotFoundError):
                state.make_parent(self._path)
        return files.open_lock(self._path)

    def _is_current(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._fd), os.stat(self._path))
        except OSError:
            return False

    def _try(self, fd: int, shared: bool) -> bool:
        try:
            return files.try_lock(fd, shared)
        except OSError as error:
            if error.errno not in files.NO_LOCKS:
                raise
            raise UsageError(
                f"the file system of {self._path} has no kernel locks; "
                'set locks = "directory" in single-flight.toml'
            ) from None


def _anchor_of(path: str) -> Anchor | None:
    """An anchor in the folder above the state, if the latch is a lock that flights exclude by."""
    if not path.endswith("/lock") and not os.path.dirname(path).endswith("/locks"):
        return None
    above = path.rpartition(f"/{STATE}/")[0]
    if within(path, cache := cache_folder()):
        above = os.path.dirname(cache)
    return Anchor(above, int(state.digest(path.removeprefix(above))[:15], 16)) if above else None


def _signal_when_free(fd: int, freed: _thread.LockType) -> None:
    with contextlib.suppress(OSError):
        files.wait_for_shared_lock(fd)
        files.unlock(fd)
    os.close(fd)
    freed.release()
