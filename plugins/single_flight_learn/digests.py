"""The stamps and digests of files. A digest holds no path of the worktree, so others match it."""

import contextlib
import os
import re
import stat
import time
from collections.abc import Callable

import xxhash

from single_flight import api

_BLOCK = 1 << 20
_LARGE = 256 << 20
_TICK, _COARSEST = 12_000_000, 2_000_000_000  # Nanoseconds.
_WITHOUT_WAITING = getattr(os, "O_NONBLOCK", 0)  # A file may have become a pipe.
_FEW, _MOST_KEPT = 40, 100_000
_INSTALLED = re.compile(rb"/(site-packages|node_modules)/").search
_SETS_UP_A_VENV = re.compile(rb"(/pyvenv\.cfg|/(bin|shims)/[^/]+|\.pth|/_sysconfig[^/]*)$").search
_HOW_IT_WAS_MADE = rb"(?m)^(prompt|command|uv) = .*\n"
# The rows of an installed package's RECORD for files that hold the path of their virtualenv.
_PLACED = rb"(?m)^(\.\./|[^,/]*\.pth,|__editable__|[^,]*/(direct_url|uv_cache|uv_build)\.json,).*\n"


def status_of(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def changed_at(path: bytes, status: os.stat_result) -> int:
    """Installers link one file into many environments, and each link sets its time of change."""
    linked = status.st_nlink > 1 and _INSTALLED(path)
    return status.st_mtime_ns if linked else status.st_ctime_ns


def stamp_of(path: bytes, status: os.stat_result | None) -> int:
    if not status:
        return 0
    return hash(
        (
            status.st_size,
            status.st_mtime_ns,
            changed_at(path, status),
            status.st_ino,
            status.st_mode,
        )
    )


def settled_status(path: bytes) -> os.stat_result | None:
    """A file's status, once any further write must change it. Time stamps move in ticks."""
    status = status_of(path)
    if status and stat.S_ISREG(status.st_mode) and (left := _unsettled(changed_at(path, status))):
        time.sleep(left / 1e9)
        return status_of(path)
    return status


def is_settled(status: os.stat_result) -> bool:
    return not _unsettled(status.st_ctime_ns)


def _unsettled(stamp: int) -> int:
    tick = _TICK if stamp % 10**9 else _COARSEST
    age = time.time_ns() - stamp
    return tick - age if 0 <= age < tick else 0


def entries_of(folder: bytes) -> dict[bytes, bytes]:
    """Each name, with a suffix that tells a link or a folder from a file."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return {e.name: b"/@" if e.is_symlink() else b"/" * e.is_dir() for e in entries}
    return {}


def content_digest(path: bytes, root: bytes, portable: Callable[[str], str] | None = None) -> str:
    """It covers the run bit. A file that cannot be read goes by its stamps."""
    try:
        with open(os.open(path, _WITHOUT_WAITING), "rb", buffering=0) as file:
            digest = xxhash.xxh3_128(seed=os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
            data = file.read(_BLOCK)
            if path.endswith(b".dist-info/RECORD"):
                data = re.sub(_PLACED, b"", data)
            if portable and _SETS_UP_A_VENV(path) and b"\0" not in data:
                data = os.fsencode(portable(os.fsdecode(re.sub(_HOW_IT_WAS_MADE, b"", data))))
            digest.update(data if b"\0" in data else data.replace(root, b"\0"))
            while data := file.read(_BLOCK):
                digest.update(data)
            return digest.hexdigest()
    except OSError:
        return f"unread {stamp_of(path, status_of(path))}"


class Digests:
    """Reads a file only if its stamps are new to this worktree."""

    def __init__(self, workspace: api.Workspace) -> None:
        self._root = os.fsencode(workspace.root)
        self._portable = workspace.relative if workspace.is_portable else None
        name = f"index/learned-{api.digest(workspace.landmarks)}"
        self._files = [f"{folder}/{name}" for folder in workspace.own]
        self._known: dict[int, str] = {}
        self._count = -1  # How many are on disk, once they have been loaded.

    def of(self, path: bytes, status: os.stat_result) -> str:
        """The digest of a file as it was with that status. It is empty if the file has changed."""
        # A few small files are quicker to read than the digests of all.
        if self._count < 0 and (len(self._known) > _FEW or status.st_size > _BLOCK):
            record = next(filter(None, map(api.load_record, self._files)), {})
            kept = dict(zip(record.get("stamps", ()), record.get("digests", ()), strict=True))
            self._known, self._count = kept | self._known, len(kept)
        if digest := self._known.get(stamp := stamp_of(path, status)):
            return digest
        if status.st_size > _LARGE:
            return f"large {stamp}"
        if stamp_of(path, settled_status(path)) != stamp:
            return ""
        digest = content_digest(path, self._root, self._portable)
        if stamp_of(path, status_of(path)) != stamp:
            return ""
        if not digest.startswith("unread"):  # Another caller may be able to.
            self._known[stamp] = digest
        return digest

    def save(self) -> None:
        if 0 <= self._count < len(self._known):
            self._count = len(self._known)
            stamps, digests = (
                list(part)[-_MOST_KEPT:] for part in (self._known, self._known.values())
            )
            any(
                api.save_record(file, {"stamps": stamps, "digests": digests})
                for file in self._files
            )
