"""File locks, file stamps, and the user's cache folder."""

import errno
import os
import sys
from array import array
from collections.abc import Iterable, Sequence
from operator import attrgetter

NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)

SIGNATURE = 8  # The bytes of one, in a row of them.
_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode")

if sys.platform == "win32":
    from single_flight.system.windows.files import *  # noqa: F403
    from single_flight.system.windows.files import HOST, open_file, status
else:
    import fcntl

    MACHINE = os.uname().machine
    HOST = os.uname().nodename
    LISTS_INODES = True  # Whether reading a folder gives its files' inodes for free.

    status, status_of = os.stat, os.fstat
    replace, write, is_terminal = os.replace, os.write, os.isatty

    def by_name(entries: Iterable[os.DirEntry[str]]) -> dict[str, os.DirEntry[str]]:
        return {entry.name: entry for entry in entries}

    def columns(terminal: int) -> int:
        return os.get_terminal_size(terminal).columns

    def user_cache() -> str:
        # platformdirs gives the same answer, and its import would be a quarter of a reuse.
        if sys.platform == "darwin":
            return os.path.expanduser("~/Library/Caches")
        return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")

    def is_mine(status: os.stat_result) -> bool:
        return status.st_uid == os.geteuid()

    def open_file(path: str | bytes, flags: int = os.O_RDONLY, mode: int = 0o600) -> int:
        """Open a file for bytes. It never blocks on a FIFO, and others may delete it meanwhile."""
        return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY, mode)

    def try_lock(fd: int, shared: bool) -> bool:
        try:
            fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def wait_for_shared_lock(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_SH)

    def unlock(fd: int) -> None:
        """Release the lock, also for every process that inherited the descriptor."""
        fcntl.flock(fd, fcntl.LOCK_UN)


def open_lock(path: str) -> int:
    try:
        return open_file(path, os.O_RDWR | os.O_CREAT)
    except OSError as error:
        if not os.path.exists(path):
            raise error
        return open_file(path)  # A sandbox may lock a file that it cannot write.


def view() -> list[object]:
    """What is equal for processes to whom a path means the same file. Sandboxes mount their own."""
    mounts = "/proc/self/ns/mnt" if sys.platform == "linux" else os.sep
    try:
        return [HOST, os.stat(mounts).st_ino, os.stat(os.sep).st_ino]
    except OSError:
        return [os.urandom(8).hex()]


def changed_at(path: str) -> int:
    """The file system's stamp of the last change to a file, which no program can set back."""
    return status(path).st_ctime_ns


def signature_of(status: os.stat_result) -> int:
    return hash(_fields(status))


def signature(path: str, follow_symlinks: bool = True) -> int:
    """A number that changes whenever the file does, and is 0 if there is no file."""
    try:
        return signature_of(status(path, follow_symlinks=follow_symlinks))
    except OSError:
        return 0


def signatures(folder: str, paths: Sequence[bytes]) -> array[int]:
    """The `signature` of each path under a folder. This loop is most of a large tree's cost."""
    if sys.platform == "win32":
        return array("q", (signature(os.path.join(folder, os.fsdecode(path))) for path in paths))
    found = array("q")
    fd = os.open(folder, os.O_RDONLY)
    stat, rest = os.stat, iter(paths)
    try:
        while len(found) < len(paths):
            try:
                found.extend(map(hash, map(_fields, (stat(path, dir_fd=fd) for path in rest))))
            except OSError:
                found.append(0)
    finally:
        os.close(fd)
    return found
