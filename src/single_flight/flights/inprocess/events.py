"""What each of Python's audit events means for a flight's record."""

import contextlib
import os
from collections.abc import Iterator
from types import FrameType
from typing import Any
lazy import socket

type Accesses = Iterator[tuple[str, str]]


def accesses_of(event: str, args: tuple[Any, ...], caller: FrameType) -> Accesses:
    """Kinds and paths. Besides those of `Access`, the kinds are "server" and a traced "process"."""
    words: tuple[Any, ...] = (event, *args)
    match words:
        case "open", path, mode, flags:
            if not isinstance(path, int):  # A descriptor was recorded when it was opened.
                yield from _opened(os.fsdecode(path), flags, may_have_dir_fd=mode is None)
        case "os.listdir" | "os.scandir", path:
            yield "list", _absolute(path or ".")
        case "os.mkdir", path, _, folder:
            path = _absolute(path, folder)
            yield "read" if os.path.exists(path) else "write", path
        case "os.truncate", path, _:
            yield from _opened(_absolute(path), os.O_RDWR)
        case ("os.symlink", _, path, folder) | (
            "os.remove" | "os.rmdir" | "os.chmod" | "os.utime",
            path,
            *_,
            folder,
        ):
            yield "write", _absolute(path, folder)
        case "os.rename" | "os.link", source, target, source_folder, target_folder:
            source = _absolute(source, source_folder)
            yield "read", source
            if os.path.isdir(source):
                yield "gap", f"it moved the folder {source}"
            if event == "os.rename":
                yield "write", source
            yield "write", _absolute(target, target_folder)
        case "sqlite3.connect", database:
            if (name := os.fsdecode(database)).startswith("file:"):
                yield "server", "it opened a database by URI"
            elif name not in ("", ":memory:"):
                yield from _opened(name, os.O_RDWR)
        case "socket.connect" | "socket.sendto", client, address:
            if not isinstance(address, tuple) or _is_this_machine(client.family, address[0]):
                yield "server", f"it connected to a server on this machine, at {address!r}"
        case ("os.fork" | "os.forkpty",):
            yield "process", ""
        case "_posixsubprocess.fork_exec", *_ if caller.f_locals.get("preexec_fn"):
            yield "process", ""
        case _:
            how = caller.f_globals["__name__"] if event.startswith("_") else event
            yield "gap", f"it started a process with {how}"


def _opened(name: str, flags: int, may_have_dir_fd: bool = False) -> Accesses:
    paths = [_absolute(name)]
    if may_have_dir_fd and not os.path.isabs(name):
        # The event leaves out the `dir_fd` of `os.open`, so it may be any folder that is open.
        paths += {_absolute(name, fd) for fd in _open_folders()} - {*paths}
    if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        yield from (("read", path) for path in paths)
    if flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
        if len(paths) > 1:
            yield "gap", f"it wrote {name} in one of several open folders"
        elif not os.path.isdir(paths[0]):  # tempfile opens its files under the folder's name.
            yield "write", paths[0]


def _open_folders() -> list[int]:
    return [int(fd) for fd in os.listdir("/proc/self/fd") if os.path.isdir(f"/proc/self/fd/{fd}")]


def _absolute(path: Any, folder: int = -1) -> str:
    if isinstance(path, int):
        return os.readlink(f"/proc/self/fd/{path}")
    name = os.fsdecode(path)
    if not os.path.isabs(name):
        name = os.path.join(os.getcwd() if folder < 0 else _absolute(folder), name)
    return name if ".." in name else os.path.normpath(name)  # `..` may come after a link.


def _is_this_machine(family: int, host: str) -> bool:
    """Only an address of this machine can be bound. Nothing is sent."""
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.bind((host, 0))
        return True
    return False
