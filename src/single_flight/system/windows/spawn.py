"""With no fork, the keeper is a thread of the leader, and a job ends a dead leader's processes."""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any
lazy import subprocess

from single_flight.system.windows.shell import command_line
from single_flight.system.windows.win32 import Handle, call, create

KEEPER_IS_A_PROCESS = False
WAKE_UP = signal.SIGINT  # No other signal ends a sleep.
KILL = 9

_KILL_ON_CLOSE = 0x2000
_ACCOUNTING, _LIMITS = 1, 9
_SUSPENDED = 4
_CRASHES = range(0xC0000000, 0xD0000000)
_SIGNALS = {0xC000013A: signal.SIGINT, 0xC0000005: signal.SIGSEGV}

_watchers: list[Watcher] = []
_lock = threading.Lock()


class _Keeper(threading.Thread):
    def __init__(self, keep: Callable[[], None], own: Sequence[int]) -> None:
        super().__init__(name="single-flight keeper", daemon=True)
        self.began = time.time()
        self.terminate: Callable[[], None] = lambda: None
        self.at_end = contextlib.ExitStack()
        self._keep = keep
        for fd in own:
            self.at_end.callback(os.close, fd)

    def run(self) -> None:
        with self.at_end, contextlib.suppress(Exception):  # It has told the leader.
            self._keep()

    def end(self) -> None:
        while self.is_alive():
            self.terminate()
            self.join(0.05)


def _keeper() -> _Keeper:
    thread = threading.current_thread()
    assert isinstance(thread, _Keeper)
    return thread


def detach(
    keeper: Callable[[], None], own: Sequence[int], shared: Collection[int]
) -> Callable[[], None]:
    thread = _Keeper(keeper, own)
    thread.start()
    return thread.end


def on_termination(handler: Callable[[], None]) -> None:
    _keeper().terminate = handler


def keeper_began() -> float | None:
    return _keeper().began


def let_go_of_leader() -> None:
    pass


def become_reader_of(sources: Sequence[int]) -> None:
    """The keeper is a thread, so the pipes close with the leader."""


class Watcher:
    """A job for the flight's processes. Until it is dismissed, the leader's death ends them all.

    The leader stays out of it. Otherwise a daemon would end with the leader's launcher.
    """

    pipe: tuple[int, ...] = ()

    def __init__(self, variable: str, mark: str, locks: Collection[int]) -> None:
        self._variable, self._mark = variable, mark

    def start(self) -> None:
        self.job = Handle(create("CreateJobObjectW", None, None))
        self._limit(_KILL_ON_CLOSE)
        with _lock:
            _watchers.append(self)

    def claim(self, process: int, env: Mapping[str, str]) -> None:
        if self._mark in env.get(self._variable, ""):
            with contextlib.suppress(OSError):  # A sandbox may forbid it. The mark remains.
                call("AssignProcessToJobObject", self.job, Handle(process))

    def dismiss(self) -> None:
        with _lock:
            if self in _watchers:
                _watchers.remove(self)
                self._limit(0)
                call("CloseHandle", self.job)

    def _limit(self, flags: int) -> None:
        limits = (ctypes.c_uint64 * 18)(0, 0, flags)  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        size = 144 if sys.maxsize > 1 << 32 else 112
        call("SetInformationJobObject", self.job, _LIMITS, limits, size)


def in_jobs(start: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `CreateProcess`. A process must join its job before it runs, or its children escape."""

    def start_inside(*arguments: Any) -> Any:
        flags, env = arguments[5:7]
        started = start(*arguments[:5], flags | _SUSPENDED, *arguments[6:])
        try:
            with _lock:
                for watcher in _watchers:
                    watcher.claim(started[0], env or os.environ)
        finally:
            if not flags & _SUSPENDED:
                call("ResumeThread", Handle(started[1]))
        return started

    return start_inside


class Child:
    """A command in a watcher's job. It is spared the console's Ctrl-C, which is the leader's."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._job = watcher.job
        self._retired = False
        self.pid = 0
        _keeper().at_end.callback(lambda: None if self._retired else self.send(KILL))

    def control(self, terminal: int, is_input: bool) -> None:
        pass

    def bring_forward(self) -> None:
        pass

    def wants_terminal(self) -> bool:
        return False

    def start(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        outputs: Sequence[int],
        enter: object,
    ) -> None:
        self._process = subprocess.Popen(
            command_line(argv, folder, env),
            cwd=folder,
            env=env,
            stdout=outputs[0],
            stderr=outputs[1],
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        self.pid = self._process.pid

    def wait(self) -> tuple[int, float, int]:
        code = self._process.wait()
        times = (ctypes.c_int64 * 6)()  # JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
        with contextlib.suppress(OSError):
            call("QueryInformationJobObject", self._job, _ACCOUNTING, times, 48, None)
        if code in _CRASHES:
            code = -_SIGNALS.get(code, signal.SIGABRT)
        elif code >= 1 << 31:  # A program that exits with a negative number.
            code = 255
        return code, (times[0] + times[1]) / 1e7, 0

    def send(self, number: int) -> None:
        """Ctrl-Break is the only polite way, and it needs a console."""
        if number != KILL and self.pid and self._process.poll() is None:
            with contextlib.suppress(OSError):
                return call("GenerateConsoleCtrlEvent", signal.CTRL_BREAK_EVENT, self.pid)
        with contextlib.suppress(OSError):
            call("TerminateJobObject", self._job, 128 + number)
        return None

    def resized(self) -> None:
        pass

    def retire(self) -> None:
        self._retired = True
        self._watcher.dismiss()


def tell_of_resize(pid: int) -> None:
    pass


def wake_main_thread() -> None:
    signal.raise_signal(WAKE_UP)
