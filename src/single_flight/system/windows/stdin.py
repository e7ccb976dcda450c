"""Whether a task was given input."""

import _thread
import contextlib
import os
import stat
import time
from collections.abc import Callable

from single_flight.system.windows.win32 import handle_of, unread

_PATIENCE = 1.0


def terminal_restorer() -> Callable[[], None]:
    """Windows' shells set the console's modes afresh at each prompt."""
    return lambda: None


def look_at_stream(fd: int, status: os.stat_result) -> tuple[int, bool]:
    count = _peek()
    return count or 0, count is not None


def _peek() -> int | None:
    """How much standard input holds, if it is an open pipe that nobody is waiting to read."""
    found: list[int] = []
    done = _thread.allocate_lock()

    def peek() -> None:  # It blocks for as long as any reader does.
        with contextlib.suppress(OSError):
            found.append(unread(handle_of(0)))
        done.release()

    done.acquire()
    _thread.start_new_thread(peek, ())
    done.acquire(timeout=_PATIENCE)
    return found[0] if found else None


class _Relay:
    """A read leaves no trace, so an idle pipe is read through one of ours from now on."""

    pieces = 0
    _once = _thread.allocate_lock()

    @classmethod
    def start(cls) -> None:
        if cls._once.acquire(blocking=False):
            real, (source, sink) = os.dup(0), os.pipe()
            os.dup2(source, 0)
            os.close(source)
            _thread.start_new_thread(cls._copy, (real, sink))

    @classmethod
    def _copy(cls, real: int, sink: int) -> None:
        with contextlib.suppress(OSError), open(sink, "wb") as ours:
            while True:  # A read that waits would block every process that shares the pipe.
                if count := unread(handle_of(real)):
                    cls.pieces += 1
                    ours.write(os.read(real, count))
                    ours.flush()
                else:
                    time.sleep(0.02)


class InputWatch:
    """Tells the keeper whether input has arrived on a pipe. What is typed is not seen."""

    def __init__(self, fd: int) -> None:
        self._pieces = _Relay.pieces
        self._waiting = _peek()
        if self._waiting == 0 and stat.S_ISFIFO(os.fstat(fd).st_mode):
            _Relay.start()

    def arrived(self) -> bool:
        return bool(self._waiting) or _Relay.pieces != self._pieces

    def stayed_open(self) -> bool:
        return self._waiting == 0 and _peek() == 0

    def left_unread(self) -> bool:
        """Windows does not say whether a pipe that holds data can get more."""
        return False

    def close(self) -> None:
        pass
