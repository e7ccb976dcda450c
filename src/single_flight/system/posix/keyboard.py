"""Passes the leader's keystrokes to a command that has a terminal of its own."""

import contextlib
import os
import select
import signal
import termios
import threading
from collections.abc import Callable, Iterator
from typing import Any

from single_flight.system.stdin import in_foreground


class _Modes:
    """Leaves echo and line editing to the task's terminal. Ctrl-C and Ctrl-Z stay the leader's."""

    def __init__(self) -> None:
        self._saved: list[Any] | None = None
        self._lock = threading.RLock()

    def enter(self) -> None:
        with self._lock, contextlib.suppress(termios.error):
            modes = termios.tcgetattr(0)
            # If the terminal is raw already, whoever made it so will restore it.
            if in_foreground() and modes[3] & termios.ICANON:
                self._saved = termios.tcgetattr(0)
                modes[0] &= ~termios.ICRNL
                modes[3] &= ~(termios.ICANON | termios.ECHO | termios.IEXTEN)
                modes[6][termios.VMIN], modes[6][termios.VTIME] = 1, 0
                termios.tcsetattr(0, termios.TCSANOW, modes)

    def leave(self) -> None:
        with self._lock, contextlib.suppress(termios.error):
            if self._saved and in_foreground():
                termios.tcsetattr(0, termios.TCSANOW, self._saved)
            self._saved = None

    def suspend(self, *_: object) -> None:
        with self._lock:
            self.leave()
            os.kill(os.getpid(), signal.SIGSTOP)


@contextlib.contextmanager
def relay_keys(terminal: int, typed: Callable[[], object]) -> Iterator[None]:
    """Copy standard input to the task's terminal while the leader is in the foreground."""
    modes = _Modes()
    stop, stopper = os.pipe()

    def relay() -> None:
        with contextlib.suppress(OSError):
            while True:
                modes.enter()  # Again after `fg`.
                ready = select.select([stop, 0] if in_foreground() else [stop], [], [], 0.2)[0]
                if stop in ready:
                    return
                if ready and in_foreground():
                    if not (keys := os.read(0, 1024)):
                        return
                    typed()
                    if stop not in select.select([stop], [terminal], [])[0]:
                        os.write(terminal, keys)

    thread = threading.Thread(target=relay, daemon=True)
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTSTP, modes.suspend)
            undo.callback(signal.signal, signal.SIGTSTP, previous)
        undo.callback(os.close, stop)
        undo.callback(modes.leave)
        thread.start()
        undo.callback(thread.join)
        undo.callback(os.close, stopper)
        yield
