"""The calls of kernel32 that Python does not offer."""

import ctypes
from ctypes import wintypes
lazy import msvcrt

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_FAILED = wintypes.HANDLE(-1).value

Handle = wintypes.HANDLE  # A plain number would be passed as 32 bits.


def call(name: str, *arguments: object) -> None:
    """Make a call that returns whether it worked."""
    if not getattr(_kernel, name)(*arguments):
        raise ctypes.WinError(ctypes.get_last_error())


def create(name: str, *arguments: object) -> int:
    """Make a call that returns a handle."""
    function = getattr(_kernel, name)
    function.restype = Handle
    handle: int | None = function(*arguments)
    if handle is None or handle == _FAILED:
        raise ctypes.WinError(ctypes.get_last_error())
    return handle


def handle_of(fd: int) -> Handle:
    return Handle(msvcrt.get_osfhandle(fd))


def console_mode(fd: int) -> int:
    """0 for what is no console. `os.isatty` would take NUL for one."""
    mode = wintypes.DWORD()
    try:
        call("GetConsoleMode", handle_of(fd), ctypes.byref(mode))
    except OSError:
        return 0
    return mode.value | 1 << 31


def unread(pipe: Handle) -> int:
    """How many bytes a pipe holds. Raises `BrokenPipeError` at its end."""
    count = wintypes.DWORD()
    call("PeekNamedPipe", pipe, None, 0, None, ctypes.byref(count), None)
    return count.value
