"""Notices input that arrives during a flight.

- A task that gives up on an open, empty pipe, as `read -t 1` does, is taken not to need input.
- Watching a socket on standard input sets its `SO_PEEK_OFF`, so `MSG_PEEK` on it finds nothing.
"""

import contextlib
import fcntl
import os
import stat
import sys
lazy import _socket
lazy import select
lazy import signal

from single_flight.system.stdin import look_at_stream, unread

_SO_PEEK_OFF = 42


class InputWatch:
    """Tells the keeper whether input has arrived, which the task may have read at once."""

    def __init__(self, fd: int) -> None:
        self._arrived = False
        self._count = 0
        self._fd = self._original = -1
        self._whole = 0  # The size of the input, if all of it was there from the start.
        self._owner = self._offset = 0
        mode = os.fstat(fd).st_mode
        if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(fd)):
            return
        self._original = os.dup(fd)
        if _has_no_writer(fd):
            self._whole = unread(fd)
            self._arrived = bool(self._whole)
            return
        try:  # On Linux this is a description of our own, so other flights can watch too.
            self._fd = os.open(f"/dev/fd/{fd}", os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            self._fd = os.dup(fd)
        # A socket signals only one keeper, and not at all while the task waits to read it.
        if stat.S_ISSOCK(mode):
            self._offset = self._peek_offset()
        if not self._offset:
            self._ask_for_signals()
        self.arrived()

    def arrived(self) -> bool:
        if self._fd >= 0 and not self._arrived:
            self._arrived = bool(unread(self._fd)) or (
                self._peek_offset() != self._offset if self._offset else self._was_signalled()
            )
        if self._arrived:
            self._stop_watching()
        return self._arrived

    def stayed_open(self) -> bool:
        """If so, and nothing has arrived, a task that waited for input would not have ended."""
        fd = self._original
        with contextlib.suppress(ValueError):  # `select` refuses a descriptor above 1023.
            return fd >= 0 and look_at_stream(fd, os.fstat(fd))[1]
        return False

    def left_unread(self) -> bool:
        """Whether there was data, and every byte of it is still there."""
        return bool(self._whole) and unread(self._original) == self._whole

    def _ask_for_signals(self) -> None:
        self._signals = {int(signal.SIGIO)}
        if sys.platform == "linux":  # Real-time signals queue, so they can be counted.
            self._signals.add(signal.SIGRTMIN)
            fcntl.fcntl(self._fd, fcntl.F_SETSIG, signal.SIGRTMIN)
        else:  # BSD discards a signal that has no handler, even if it is blocked.
            signal.signal(signal.SIGIO, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)
        if not (flags := fcntl.fcntl(self._fd, fcntl.F_GETFL)) & os.O_ASYNC:
            with contextlib.suppress(OSError):
                fcntl.fcntl(self._fd, fcntl.F_SETOWN, os.getpid())
                fcntl.fcntl(self._fd, fcntl.F_SETFL, flags | os.O_ASYNC)
                self._owner = os.getpid()

    def _was_signalled(self) -> bool:
        while self._count < 3 and (pending := signal.sigpending() & self._signals):
            self._count += 2 if signal.sigwait(pending) == signal.SIGIO else 1
        # The end of input sends one signal too, and leaves the descriptor readable and empty.
        return self._count > 1 or (self._count == 1 and not self._is_readable())

    def _is_readable(self) -> bool:
        poll = select.poll()  # Only Linux counts to one. Some Pythons for macOS have no `poll`.
        poll.register(self._fd, select.POLLIN)
        return bool(poll.poll(0))

    def _peek_offset(self) -> int:
        """Once this is set on a socket, Linux lowers it by each byte that anyone reads."""
        if sys.platform == "linux":
            _socket.setdefaulttimeout(None)  # A host's default would make the input non-blocking.
            with (
                contextlib.suppress(OSError),  # A sandbox may refuse every call on a socket.
                contextlib.closing(_socket.socket(fileno=os.dup(self._fd))) as link,
            ):
                if link.getsockopt(_socket.SOL_SOCKET, _SO_PEEK_OFF) <= 0:
                    link.setsockopt(_socket.SOL_SOCKET, _SO_PEEK_OFF, 1 << 30)
                return link.getsockopt(_socket.SOL_SOCKET, _SO_PEEK_OFF)
        return 0

    def close(self) -> None:
        self._stop_watching()
        if self._original >= 0:
            os.close(self._original)
            self._original = -1

    def _stop_watching(self) -> None:
        if self._fd >= 0:
            if self._owner:
                with contextlib.suppress(OSError):
                    flags = fcntl.fcntl(self._fd, fcntl.F_GETFL)
                    fcntl.fcntl(self._fd, fcntl.F_SETFL, flags & ~os.O_ASYNC)
            os.close(self._fd)
            self._fd = -1


def _has_no_writer(fd: int) -> bool:
    """A named pipe may get another, so only one with data is taken to be complete."""
    if not hasattr(select, "poll") or os.isatty(fd) or not unread(fd):
        return False
    poll = select.poll()
    poll.register(fd, select.POLLIN)
    return any(events & select.POLLHUP for _, events in poll.poll(0))
