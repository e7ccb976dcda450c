"""Whether a task was given input. Looking takes no byte away from it or from its host."""

import contextlib
import os
import stat
import sys
from collections.abc import Callable
lazy import gc
lazy import select

# The states of standard input. A task that does without one does without those before it.
NONE = 0  # It has ended, or is a terminal.
OPEN = 1  # An empty pipe or socket, which may yet bring data.
DATA = 2

if sys.platform == "win32":
    from single_flight.system.windows.stdin import look_at_stream
    from single_flight.system.windows.stdin import terminal_restorer as terminal_restorer
else:
    import fcntl
    import termios

    def terminal_restorer() -> Callable[[], None]:
        """What gives standard input its modes again, if it is a terminal that reads lines."""
        modes = None
        with contextlib.suppress(termios.error):
            modes = termios.tcgetattr(0)

        def restore() -> None:
            with contextlib.suppress(termios.error):
                if modes and modes[3] & termios.ICANON and in_foreground():
                    termios.tcsetattr(0, termios.TCSANOW, modes)

        return restore

    def in_foreground(terminal: int = 0) -> bool:
        try:
            return os.tcgetpgrp(terminal) == os.getpgrp()
        except OSError:
            return False

    def look_at_stream(fd: int, status: os.stat_result) -> tuple[int, bool]:
        """How many bytes a stream holds, at least, and whether an empty one may get more."""
        if stat.S_ISCHR(status.st_mode):
            return not os.isatty(fd) and status.st_rdev != os.stat(os.devnull).st_rdev, False
        readable = select.select([fd], [], [], 0)[0]  # Asked first, or new data looks like the end.
        return unread(fd), not readable

    def unread(fd: int) -> int:
        try:
            return int.from_bytes(fcntl.ioctl(fd, termios.FIONREAD, bytes(4)), sys.byteorder)
        except OSError:
            return 0


def open_standard_streams() -> None:
    """Fill any of descriptors 0 to 2 that is closed, or one of our files would become it."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)


def input_state() -> int:
    status = os.fstat(0)
    if stat.S_ISREG(status.st_mode):
        return DATA if status.st_size > os.lseek(0, 0, os.SEEK_CUR) else NONE
    count, is_open = look_at_stream(0, status)
    return DATA if count else OPEN if is_open else NONE


def host_holds_input() -> bool:
    """Whether `sys.stdin` has read ahead, so that a function may get data from an empty pipe."""
    text = sys.__stdin__
    if not text or stat.S_ISCHR(os.fstat(0).st_mode):
        return False
    # Decoded text cannot be looked at without taking it, but the stream refers to it.
    settings = ("", "\n", text.encoding, text.errors)
    if any(isinstance(each, str) and each not in settings for each in gc.get_referents(text)):
        return True
    with contextlib.suppress(
        OSError, ValueError, AttributeError
    ):  # Only an ended one cannot block.
        return input_state() == NONE and bool(text.buffer.peek())  # type: ignore[attr-defined]
    return False
