"""Files that behave as on POSIX: open ones can be deleted and replaced, and changes are stamped."""

import _winapi
import contextlib
import ctypes
import errno
import msvcrt
import os
import time
from collections.abc import Iterable

from single_flight.system.windows.win32 import Handle, call, console_mode, create, handle_of

MACHINE = os.environ.get("PROCESSOR_ARCHITECTURE", "")
HOST = os.environ.get("COMPUTERNAME", "")
LISTS_INODES = False

_READ, _WRITE, _APPEND, _ATTRIBUTES = 0x120089, 0x120116, 0x100004, 0x80
_SHARE_ALL = 7
_CREATE_NEW, _CREATE_ALWAYS, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 2, 3, 4
_FOLDERS_TOO, _THE_LINK_ITSELF = 0x2000000, 0x200000
_AT_ONCE, _EXCLUSIVE = 1, 2
_LOCK_VIOLATION = 33
_UNDERSTANDS_ESCAPES = 4
_UNIX_EPOCH = 116_444_736_000_000_000  # In Windows' ticks of 100 ns.


def user_cache() -> str:
    return os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")


def is_mine(status: os.stat_result) -> bool:
    """A folder's access list decides who can put state there."""
    return True


def by_name(entries: Iterable[os.DirEntry[str]]) -> dict[str, os.DirEntry[str]]:
    return {entry.name.lower(): entry for entry in entries}


def open_file(path: str | bytes, flags: int = os.O_RDONLY, mode: int = 0o600) -> int:
    access = _READ | _WRITE if flags & os.O_RDWR else _WRITE if flags & os.O_WRONLY else _READ
    if flags & os.O_APPEND:  # With no other right to write, appends are atomic.
        access = _APPEND
    how = (
        _CREATE_NEW if flags & os.O_EXCL else _CREATE_ALWAYS if flags & os.O_TRUNC else _OPEN_ALWAYS
    )
    return _open(path, access, how if flags & os.O_CREAT else _OPEN_EXISTING, 0)


def _open(path: str | bytes, access: int, how: int, flags: int) -> int:
    name = os.path.abspath(os.fsdecode(path))
    if not name.startswith("\\\\"):
        name = f"\\\\?\\{name}"  # This lifts the limit of 260 characters.
    handle = create("CreateFileW", name, access | _ATTRIBUTES, _SHARE_ALL, None, how, flags, None)
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def status(path: str, *, follow_symlinks: bool = True) -> os.stat_result:
    flags = _FOLDERS_TOO if follow_symlinks else _FOLDERS_TOO | _THE_LINK_ITSELF
    fd = _open(path, 0, _OPEN_EXISTING, flags)
    try:
        return status_of(fd) if follow_symlinks else _with_time_of_change(os.lstat(path), fd)
    finally:
        os.close(fd)


def status_of(fd: int) -> os.stat_result:
    return _with_time_of_change(os.fstat(fd), fd)


def _with_time_of_change(found: os.stat_result, fd: int) -> os.stat_result:
    """Python puts the time of creation where NTFS's time of change belongs."""
    times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO
    call("GetFileInformationByHandleEx", handle_of(fd), 0, times, ctypes.sizeof(times))
    # FAT keeps no such time, so each look gives a new one, too far ahead to be waited for.
    anew = 0 if times[3] else time.time_ns() + int.from_bytes(os.urandom(7))
    changed = anew or (times[3] - _UNIX_EPOCH) * 100
    fields = {name: getattr(found, name) for name in ("st_mtime", "st_mtime_ns")}
    return os.stat_result(found, fields | {"st_ctime": changed / 1e9, "st_ctime_ns": changed})


def replace(source: str, target: str) -> None:
    """An open file cannot be replaced. Most readers are brief, and a slow one's is moved aside."""
    for _ in range(50):
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.005)
    aside = f"{target}.{os.urandom(4).hex()}.draft"
    os.rename(target, aside)
    try:
        return os.replace(source, target)
    finally:
        os.unlink(aside)


def try_lock(fd: int, shared: bool) -> bool:
    unlock(fd)  # A second lock would stack on the first, or be refused because of it.
    try:
        _lock(handle_of(fd), _AT_ONCE if shared else _AT_ONCE | _EXCLUSIVE)
    except OSError as error:
        if error.winerror != _LOCK_VIOLATION:
            raise
        return False
    return True


def wait_for_shared_lock(fd: int) -> None:
    """Waiting on the descriptor itself would hold up every call on its duplicates."""
    own = create("ReOpenFile", handle_of(fd), _READ, _SHARE_ALL, 0)
    try:
        _lock(Handle(own), 0)
        call("UnlockFile", Handle(own), 0, 0, 1, 0)
    finally:
        _winapi.CloseHandle(own)


def _lock(handle: Handle, flags: int) -> None:
    call("LockFileEx", handle, flags, 0, 1, 0, ctypes.create_string_buffer(32))  # The first byte.


def unlock(fd: int) -> None:
    with contextlib.suppress(OSError):
        call("UnlockFile", handle_of(fd), 0, 0, 1, 0)


def is_terminal(fd: int) -> bool:
    return bool(console_mode(fd) & _UNDERSTANDS_ESCAPES)


def columns(terminal: int) -> int:
    screen = (ctypes.c_short * 11)()
    call("GetConsoleScreenBufferInfo", handle_of(terminal), screen)
    return int(screen[0])


def write(fd: int, data: bytes | memoryview) -> int:
    if console_mode(fd):  # It would read bytes in its own code page.
        text = bytes(data).decode(errors="replace")
        with open(fd, "w", encoding="utf-8", newline="", closefd=False) as console:
            console.write(text)
        return len(data)
    try:
        return os.write(fd, data)
    except OSError as error:
        if error.errno != errno.EINVAL:  # This is how a pipe with no reader fails.
            raise
        raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
