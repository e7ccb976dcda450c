"""What a flight's processes did to each path. It is noted while the process is stopped."""

import marshal
import operator
import os
import stat
import time
from collections.abc import Iterable

from single_flight_learn.digests import content_digest, entries_of, settled_status, stamp_of

MOST_PATHS = 500_000
CHANGED = -1  # No file has this stamp.
_MOST_LINKS = 40
_KERNELS = (b"/proc/", b"/sys/", b"/dev/")


class Seen:
    """A path as it was first found, and what was done to it."""

    __slots__ = (
        "appended", "before", "listed", "looked", "mode", "opened", "probed", "size", "stamp",
        "written",
    )  # fmt: skip

    def __init__(self, path: bytes, status: os.stat_result | None) -> None:
        self.mode = status.st_mode if status else 0
        self.size = status.st_size if status else 0
        self.stamp = stamp_of(path, status)
        self.looked = False  # Otherwise it was only on the way to another path.
        self.probed = False  # Whether it was there mattered before the flight wrote to it.
        self.opened = False  # Its content was read before the flight wrote to it.
        self.listed: dict[bytes, bytes] | None = None  # As `entries_of` first gave it.
        self.written = 0  # When the flight first wrote, made or removed it.
        self.appended = False  # It was only ever appended to.
        self.before = ""  # The digest of a file that was read, as it was before the first write.


_fields = operator.attrgetter(*Seen.__slots__)


class Record:
    def __init__(self, root: bytes) -> None:
        self._root = root
        self.paths: dict[bytes, Seen] = {}  # No path here leads through a link.
        self.moved_in: list[bytes] = []  # Folders that the flight has renamed into place.
        self.gaps: dict[str, None] = {}
        self.void = ""
        self._folders = {b"": b""}  # The real path of each folder, as it was spelled.
        self._on_the_way: set[bytes] = set()  # The paths that those depend on.

    def dump(self) -> bytes:
        """A void record is small, since nobody reads it before the task has ended."""
        paths = {} if self.void else {path: _fields(seen) for path, seen in self.paths.items()}
        return marshal.dumps(
            [paths, self.moved_in[: len(paths)], dict.fromkeys([*self.gaps][:3]), self.void]
        )

    @classmethod
    def load(cls, root: bytes, data: bytes) -> Record | None:
        record = cls(root)
        try:
            paths, record.moved_in, record.gaps, record.void = marshal.loads(data)
        except EOFError:
            return None
        for path, fields in paths.items():
            record.paths[path] = seen = Seen(path, None)
            for name, value in zip(Seen.__slots__, fields, strict=True):
                setattr(seen, name, value)
        return record

    def look(self, path: bytes, follow: bool = True, opened: bool = False) -> bytes:
        """Note that a path was probed or `opened`. Gives its real path, if it has a folder."""
        real = self._resolve(path, follow, _MOST_LINKS)
        if real:
            seen = self.paths[real]
            seen.looked = True
            # What it has only appended to still holds what was there before.
            if not seen.written or (opened and seen.appended):
                seen.probed = True
                seen.opened |= opened
        return real

    def list_folder(self, folder: bytes) -> None:
        if (real := self.look(folder)) and (seen := self.paths[real]).listed is None:
            seen.listed = entries_of(real)

    def write(self, path: bytes, follow: bool, reads: bool = False, appends: bool = False) -> None:
        if not (real := self._resolve(path, follow, _MOST_LINKS)):
            return
        seen = self.paths[real]
        seen.opened |= reads and (seen.appended or not seen.written)
        if real.startswith(self._root) and (folder := self.paths.get(os.path.dirname(real))):
            folder.looked = True  # The write needs it, even if the file is gone by the end.
        if seen.opened and not seen.written and stat.S_ISREG(seen.mode):
            seen.before = content_digest(real, self._root)
        seen.appended = appends and (seen.appended or not seen.written)
        seen.written = seen.written or time.time_ns()
        if real in self._on_the_way:
            self._folders, self._on_the_way = {b"": b""}, set()

    def make(self, path: bytes) -> None:
        """The call fails if something is there, and is then only a look."""
        is_there = os.path.lexists(path)
        if is_there or path.startswith(self._root):  # Elsewhere, new names are mostly random.
            self.look(path, False)
        if not is_there:
            self.write(path, False)

    def remove(self, path: bytes) -> None:
        self.look(path, False)
        if os.path.lexists(path):
            self.write(path, False)

    def move(self, source: bytes, target: bytes) -> None:
        self.look(source, False)
        if not os.path.lexists(source):
            return
        is_folder = stat.S_ISDIR(os.lstat(source).st_mode)
        self.write(source, False, reads=True)
        self.write(target, False)
        if is_folder and (real := self.look(target, False)):
            self.moved_in.append(real)

    def wrote_earlier(self, path: bytes, at: int) -> None:
        """Note a write that no tracer saw."""
        for real in {self._resolve(path, follow, _MOST_LINKS) for follow in (False, True)} - {b""}:
            seen = self.paths[real]
            seen.written = min(seen.written or at, at)

    def add_moved_files(self, folders: Iterable[bytes]) -> None:
        """What is in a folder that the flight renamed into place is its own."""
        for folder in folders:
            for parent, inner, files in os.walk(folder):
                for name in (*inner, *files):
                    path = os.path.join(parent, name)
                    self.paths.setdefault(path, Seen(path, None)).written = 1

    def _resolve(self, path: bytes, follow: bool, links: int) -> bytes:
        """Note each link on the way, or else the first part that is missing."""
        if not links or (path.startswith(_KERNELS) and not path.startswith(self._root)):
            return b""
        spelled, _, name = path.rpartition(b"/")
        if (folder := self._folders.get(spelled)) is None:
            found = self._resolve(spelled, True, links)
            if not found:
                return b""
            if not self._is(stat.S_IFDIR, found):
                self.paths[found].probed |= not self.paths[found].written
                return b""
            folder = self._folders[spelled] = found.rstrip(b"/")
            self._on_the_way.add(found)
        if name == b".." and folder:
            self.paths[folder].looked = True  # No other path in the record shows that it is there.
        if name in (b"", b".", b".."):
            real = (folder.rpartition(b"/")[0] if name == b".." else folder) or b"/"
        else:
            real = folder + b"/" + name
        if real not in self.paths:
            if len(self.paths) >= MOST_PATHS:
                raise MemoryError(f"it used over {MOST_PATHS:,} paths")
            self.paths[real] = Seen(real, settled_status(real))
        if not (follow and self._is(stat.S_IFLNK, real)):
            return real
        self._on_the_way.add(real)
        return self._resolve(os.path.join(folder or b"/", os.readlink(real)), True, links - 1)

    def _is(self, kind: int, real: bytes) -> bool:
        seen = self.paths[real]
        mode = seen.mode
        if seen.written or (not mode and self.moved_in):
            try:
                mode = os.lstat(real).st_mode
            except OSError:
                return False
        return stat.S_IFMT(mode) == kind
