"""Stops a function whose flight has timed out or been cancelled."""

import _thread
import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
lazy import ctypes

from single_flight.system import signals, spawn


class Stopped(BaseException):
    """Raised in the function. Like `KeyboardInterrupt`, it passes `except Exception`."""


class Interrupter:
    def __init__(self) -> None:
        self._thread = threading.current_thread()
        self._lock = threading.RLock()
        self._running = False
        self._wanted = False
        self.signalled = 0  # The signal that told the leader to end.

    def noting_signals(self) -> contextlib.AbstractContextManager[None]:
        """A host may handle Ctrl-C or SIGTERM, and the task may then exit 0. That is no verdict."""

        def note(number: int, deliver: Callable[[], object]) -> None:
            self.signalled = number
            deliver()

        return signals.intercepted(note)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._running = True
        previous = None
        if self._thread is threading.main_thread():
            previous = signal.getsignal(spawn.WAKE_UP)

            def handle(number: int, frame: object) -> None:
                if self._wanted:
                    self._wanted = False
                    if self._running:
                        raise Stopped
                elif callable(previous):
                    previous(number, None)

            signal.signal(spawn.WAKE_UP, handle)
        try:
            yield
        finally:
            with self._lock:
                self._running = False
            if previous is not None:
                signal.signal(spawn.WAKE_UP, previous)

    def interrupt_on(self, pipe: int) -> None:
        """Interrupt for each byte in a pipe. The thread that shows output may be stuck writing."""

        def listen(fd: int) -> None:
            while os.read(fd, 1):
                self.interrupt()
            os.close(fd)

        _thread.start_new_thread(listen, (os.dup(pipe),))

    def interrupt(self) -> None:
        """Called from another thread. Outside the main thread, it waits for Python code to run."""
        with self._lock:
            if not self._running:
                return
            if self._thread is threading.main_thread():
                self._wanted = True
                spawn.wake_main_thread()
            else:
                ident = ctypes.c_ulong(self._thread.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Stopped))
