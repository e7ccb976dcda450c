"""Turns each system call that a process has stopped at into a note in the record."""

import os
import re
import stat
import struct
import sys
from collections.abc import Callable

from single_flight_learn import kernel, syscalls
from single_flight_learn.record import MOST_PATHS, Record
from single_flight_learn.servers import Servers

assert sys.platform == "linux"

_HERE = 0xFFFFFF9C  # AT_FDCWD
_NO_FOLLOW = 0x100  # AT_SYMLINK_NOFOLLOW
_EXCHANGE = 2  # RENAME_EXCHANGE
_POLLED = 2  # IORING_SETUP_SQPOLL
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# esbuild lists every folder above a file, and looks only for these in them.
_BUNDLER_NAMES = (b"package.json", b"tsconfig.json", b"jsconfig.json", b"node_modules", b".pnp.cjs")


class Calls:
    def __init__(self, record: Record, root: bytes, servers: Servers) -> None:
        self._record = record
        self._root = root
        self._servers = servers
        self._thread = 0
        self._entries = 0  # In all the listings.
        self._names = syscalls.names(kernel.MACHINE)
        self._handlers = self._table()

    def note(self, thread: int) -> None:
        self._thread = thread
        number, *arguments, mark = kernel.stopped_call(thread)
        if mark == syscalls.FOREIGN:
            self._record.void = "it runs a 32-bit program"
        elif handler := self._handlers.get(name := self._names.get(number, "an unknown call")):
            handler(*arguments)
        else:
            self._record.gaps[f"it used {name}"] = None

    def note_program(self, thread: int) -> None:
        """The kernel has opened the program's interpreter and loader unseen."""
        with open(f"/proc/{thread}/maps", "rb") as maps:
            for path in set(re.findall(rb" (/.*)", maps.read())):
                self._record.look(path, opened=True)

    def _table(self) -> dict[str, Callable[..., object]]:
        """Each handler is given the six arguments of its call."""
        record, at = self._record, self._path
        look, make, remove = record.look, record.make, record.remove

        def here(address: int) -> bytes:
            return at(_HERE, address)

        def change(path: bytes, follow: bool = True) -> None:
            """The call fails if nothing is there, and is then only a look."""
            if os.access(path, os.F_OK, follow_symlinks=follow):
                record.write(path, follow, reads=True)
            else:
                look(path, follow)

        def change_at(fd: int, path: int, flags: int) -> None:
            if path:  # Otherwise it is given a file that is open already.
                change(at(fd, path), not flags & _NO_FOLLOW)

        def each(names: str, handler: Callable[..., object]) -> dict[str, Callable[..., object]]:
            return dict.fromkeys(names.split(), handler)

        def link(source: bytes, target: bytes) -> None:
            look(source, opened=True)
            make(target)

        return {
            "open": lambda path, flags, *_: self._open(here(path), flags),
            "creat": lambda path, *_: record.write(here(path), True),
            "openat": lambda fd, path, flags, *_: self._open(at(fd, path), flags),
            "openat2": lambda fd, path, how, *_: self._open(at(fd, path), self._number(how)),
            **each("stat access chdir statfs getxattr listxattr", lambda p, *_: look(here(p))),
            **each("lstat readlink lgetxattr llistxattr", lambda p, *_: look(here(p), False)),
            "inotify_add_watch": lambda _, path, *__: look(here(path)),
            "fanotify_mark": lambda *a: look(at(a[3], a[4])),
            "newfstatat": lambda fd, path, _, flags, *__: look(
                at(fd, path), not flags & _NO_FOLLOW
            ),
            "statx": lambda fd, path, flags, *_: look(at(fd, path), not flags & _NO_FOLLOW),
            **each(
                "faccessat faccessat2 getxattrat listxattrat file_getattr name_to_handle_at "
                "open_tree open_tree_attr",
                lambda fd, path, *_: look(at(fd, path)),
            ),
            "readlinkat": lambda fd, path, *_: look(at(fd, path), False),
            "execve": lambda path, *_: self._execute(here(path)),
            "execveat": lambda fd, path, *_: self._execute(at(fd, path)),
            **each("getdents getdents64", lambda fd, *_: self._list(at(fd, 0))),
            **each("mkdir mknod", lambda path, *_: make(here(path))),
            **each("mkdirat mknodat", lambda fd, path, *_: make(at(fd, path))),
            "symlink": lambda _, path, *__: make(here(path)),
            "symlinkat": lambda _, fd, path, *__: make(at(fd, path)),
            "link": lambda old, new, *_: link(here(old), here(new)),
            "linkat": lambda fd, old, to, new, *_: link(at(fd, old), at(to, new)),
            **each("unlink rmdir", lambda path, *_: remove(here(path))),
            "unlinkat": lambda fd, path, *_: remove(at(fd, path)),
            "rename": lambda old, new, *_: record.move(here(old), here(new)),
            "renameat": lambda fd, old, to, new, *_: record.move(at(fd, old), at(to, new)),
            "renameat2": self._rename,
            **each(
                "truncate chmod chown utime utimes setxattr removexattr",
                lambda path, *_: change(here(path)),
            ),
            **each("lchown lsetxattr lremovexattr", lambda path, *_: change(here(path), False)),
            **each("fchmodat futimesat", lambda fd, path, *_: change_at(fd, path, 0)),
            **each("setxattrat removexattrat", lambda *a: change_at(a[0], a[1], a[2])),
            **each("fchmodat2 utimensat", lambda *a: change_at(a[0], a[1], a[3])),
            **each("fchownat file_setattr", lambda *a: change_at(a[0], a[1], a[4])),
            "connect": self._connect,
            "listen": lambda fd, *_: self._servers.listens(at(fd, 0)),
            "io_uring_setup": self._set_up_ring,
            "ptrace": lambda *_: setattr(record, "void", "it uses ptrace itself"),
            "clone": lambda *_: setattr(record, "void", "it uses LeakSanitizer or the like"),
        }

    def _path(self, fd: int, address: int) -> bytes:
        """The path at an address, which is relative to the folder that a descriptor has open."""
        path, fd = kernel.read_path(self._thread, address), fd & 0xFFFFFFFF
        if path[:1] != b"/":
            start = b"cwd" if fd == _HERE else b"fd/%d" % fd
        elif path[:11] == b"/proc/self/" and (
            own := re.match(rb"(cwd|root|fd/\d+)/(.*)", path[11:])
        ):
            start, path = own.groups()
        else:
            return path
        try:
            folder = os.readlink(b"/proc/%d/%s" % (self._thread, start))
        except FileNotFoundError:  # The descriptor is not open, so the call will fail.
            return b"/dev/null"
        return folder.rstrip(b"/") + b"/" + path if path else folder

    def _number(self, address: int) -> int:
        return int(struct.unpack("I", kernel.read(self._thread, address, 4))[0])

    def _open(self, path: bytes, flags: int) -> None:
        follow = not flags & os.O_NOFOLLOW
        if not flags & _WRITES or flags & os.O_DIRECTORY:
            self._record.look(path, follow, opened=not flags & os.O_PATH)
        elif flags & os.O_EXCL:
            self._record.make(path)
        elif flags & os.O_CREAT or os.path.exists(path):
            appends = bool(flags & os.O_APPEND and not flags & (os.O_RDWR | os.O_TRUNC))
            self._record.write(path, follow, not (appends or flags & os.O_TRUNC), appends)
        else:
            self._record.look(path, follow)

    def _rename(self, fd: int, old: int, to: int, new: int, flags: int, _: int) -> None:
        paths = self._path(fd, old), self._path(to, new)
        if flags & _EXCHANGE:
            self._record.move(*reversed(paths))
        self._record.move(*paths)

    def _list(self, folder: bytes) -> None:
        if self._root.startswith(folder.rstrip(b"/") + b"/") and self._program() == b"esbuild":
            for name in _BUNDLER_NAMES:
                self._record.look(os.path.join(folder, name))
        elif (real := self._record.look(folder)) and (
            seen := self._record.paths[real]
        ).listed is None:
            if self._entries < MOST_PATHS:
                self._record.list_folder(real)
                self._entries += len(seen.listed or ())
            if self._entries >= MOST_PATHS:
                seen.listed = None
                raise MemoryError(f"it listed over {MOST_PATHS:,} names")

    def _execute(self, path: bytes) -> None:
        """Privileges are asked about first, as a record that is full raises."""
        if not os.path.isfile(path) or not os.access(path, os.X_OK):
            self._record.look(path, opened=True)
            return
        status = os.stat(path)
        another_user = status.st_mode & stat.S_ISUID and status.st_uid != os.geteuid()
        another_group = status.st_mode & stat.S_ISGID and status.st_gid != os.getegid()
        if (
            another_user
            or another_group
            or (os.geteuid() and "security.capability" in _attributes(path))
        ):
            self._record.void = f"it runs the privileged program {os.fsdecode(path)}"
        elif os.access(real := self._record.look(path, opened=True), os.R_OK):
            with open(real, "rb") as file:
                if script := re.match(rb"#![ \t]*(/\S+)", file.read(256)):
                    self._record.look(script[1], opened=True)

    def _connect(self, fd: int, address: int, size: int, *_: int) -> None:
        place = kernel.read(self._thread, address, min(size & 0xFFFF, 128))
        if server := self._servers.stranger_at(place, self._thread):
            self._record.gaps[f"it asked a server that it did not start, {server}"] = None

    def _set_up_ring(self, entries: int, settings: int, *_: int) -> None:
        """Node makes one at every start to watch descriptors, and a polled one to use files."""
        if self._number(settings + 8) & _POLLED or not self._program().startswith(b"node"):
            self._record.gaps["it used io_uring"] = None

    def _program(self) -> bytes:
        return os.path.basename(os.readlink(b"/proc/%d/exe" % self._thread))


def _attributes(path: bytes) -> list[str]:
    try:
        return os.listxattr(path)
    except OSError:
        return []
