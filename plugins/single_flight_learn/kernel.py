"""ptrace and seccomp, which Python does not offer."""

import ctypes
import os
import struct
import sys
from array import array

from single_flight_learn import syscalls

assert sys.platform == "linux"

MACHINE = os.uname().machine
ALL_CHILDREN = 0x40000000  # __WALL
CONTINUE, LISTEN = 7, 0x4208
EXEC_EVENT, SECCOMP_EVENT, STOP_EVENT = 4, 7, 128

_SEIZE, _SYSCALL_INFO = 0x4206, 0x420E
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000  # Fork, vfork, clone, exec, seccomp, EXITKILL.
_SET_SECCOMP, _NO_NEW_PRIVILEGES, _SET_TRACER, _SET_DUMPABLE, _FILTER = 22, 38, 0x59616D61, 4, 2
_PAGE = 4096

_libc = ctypes.CDLL(None)
ptrace, _prctl, _read_memory = _libc.ptrace, _libc.prctl, _libc.process_vm_readv
ptrace.argtypes = [ctypes.c_long] * 4
_prctl.argtypes = [ctypes.c_long] * 5
_read_memory.argtypes = [ctypes.c_long] * 6

# The kernel is given the addresses of arrays, which cost less to make and use than ctypes' own.
_program = array("B", syscalls.program(MACHINE))
_filter = array("L", [len(_program) // 8, _program.buffer_info()[0]])
_info, _text = array("B", bytes(88)), array("B", bytes(_PAGE))
_view = memoryview(_text)
_pieces = array("L", [_text.buffer_info()[0], _PAGE, 0, 0])  # Ours, and then theirs.
_INFO, _PIECES = _info.buffer_info()[0], _pieces.buffer_info()[0]
_unpack_call = struct.Struct("24xQ6QI").unpack_from


def allow_tracer(pid: int) -> None:
    """Yama lets only an ancestor trace a process, or one that the process names."""
    _prctl(_SET_TRACER, pid, 0, 0, 0)


def seize(pid: int) -> bool:
    return not ptrace(_SEIZE, pid, 0, _OPTIONS)


def install_filter() -> bool:
    """From now on each filtered call of this process and its children needs a tracer."""
    return not (
        _prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        or _prctl(_SET_SECCOMP, _FILTER, _filter.buffer_info()[0], 0, 0)
    )


def stopped_call(thread: int) -> tuple[int, ...]:
    """The call's number, its six arguments, and the filter's mark."""
    if ptrace(_SYSCALL_INFO, thread, len(_info), _INFO) <= 0:
        raise ProcessLookupError
    return _unpack_call(_info)


def read(thread: int, address: int, size: int) -> bytes:
    _pieces[2], _pieces[3] = address, size
    if (count := _read_memory(thread, _PIECES, 1, _PIECES + 16, 1, 0)) <= 0:
        raise PermissionError
    return _view[:count].tobytes()


def read_path(thread: int, address: int) -> bytes:
    """Read in short steps, since the next page may not be mapped."""
    path = b""
    while address and len(path) < _PAGE:
        start, end, _ = read(thread, address, min(256, _PAGE - address % _PAGE)).partition(b"\0")
        path, address = path + start, 0 if end else address + len(start)
    return path
