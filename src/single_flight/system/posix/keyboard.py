"""Passes the leader's keystrokes to a command that has a terminal of its own.

In a pipeline or a git hook, the task still has `/dev/tty`. A command is passed keys only once it
uses that terminal, so a pager beside it keeps its own. What it writes there is for the leader
alone.

Ctrl-C, Ctrl-Z and the quit key are never passed on.
"""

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

    def __init__(self, real: int) -> None:
        self._real = real
        self._saved: list[Any] | None = None
        self._lock = threading.RLock()

    def enter(self) -> None:
        with self._lock, contextlib.suppress(termios.error):
            modes = termios.tcgetattr(self._real)
            # If the terminal is raw already, whoever made it so will restore it.
            if in_foreground(self._real) and modes[3] & termios.ICANON:
                self._saved = termios.tcgetattr(self._real)
                modes[0] &= ~termios.ICRNL
                modes[3] &= ~(termios.ICANON | termios.ECHO | termios.IEXTEN)
                modes[6][termios.VMIN], modes[6][termios.VTIME] = 1, 0
                termios.tcsetattr(self._real, termios.TCSANOW, modes)

    def leave(self) -> None:
        with self._lock, contextlib.suppress(termios.error):
            if self._saved and in_foreground(self._real):
                termios.tcsetattr(self._real, termios.TCSANOW, self._saved)
            self._saved = None

    def suspend(self, *_: object) -> None:
        with self._lock:
            self.leave()
            os.kill(os.getpid(), signal.SIGSTOP)


@contextlib.contextmanager
def relay_keys(
    terminal: int, typed: Callable[[], object], real: int = 0, at_once: bool = True
) -> Iterator[Callable[[], None]]:
    """Copy the `real` terminal's keys to the task's while the leader is in the foreground.

    Gives what starts the copying, if that is not to begin at once.
    """
    modes = _Modes(real)
    stop, stopper = os.pipe()
    begun = threading.Event()

    def begin() -> None:
        if not begun.is_set():
            modes.enter()
            begun.set()

    def relay() -> None:
        with contextlib.suppress(OSError):
            while not at_once and not begun.is_set():
                if select.select([stop], [], [], 0.02)[0]:
                    return
            while True:
                modes.enter()  # Again after `fg`.
                watched = [stop, real] if in_foreground(real) else [stop]
                ready = select.select(watched, [], [], 0.2)[0]
                if stop in ready:
                    return
                if ready and in_foreground(real):
                    if not (keys := os.read(real, 1024)):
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
        yield begin
