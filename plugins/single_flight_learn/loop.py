"""The tracing process. It lets each stopped process go on, for as long as any of them lives.

A filter outlives its tracer, and then fails every call that it would stop at. So whatever goes
wrong in recording ends in a gap, and a daemon that the task leaves keeps this process too.
"""

import contextlib
import fcntl
import gc
import os
import select
import signal
import sys
from array import array
from collections.abc import Mapping

assert sys.platform == "linux"

from single_flight_learn import kernel
from single_flight_learn.calls import Calls
from single_flight_learn.record import Record
from single_flight_learn.servers import Servers

FINISH = 0  # Any other request is the pid of a process that waits to be traced.
SEIZED, REFUSED = signal.SIGRTMAX, signal.SIGRTMAX - 1

_STOPS = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


class Loop:
    def __init__(self, root: bytes, env: Mapping[str, str], requests: int, answers: int) -> None:
        self._record = Record(root)
        self._calls: Calls | None = Calls(self._record, root, Servers(env))
        self._requests, self._answers = requests, answers
        self._asked: set[int] = set()  # A process repeats its request until it has the answer.
        self._wanted = self._busy = self._closed = False

    def run(self) -> None:
        self._leave_the_leader()
        idle = select.poll()
        idle.register(self._requests)
        wait, resume = os.waitpid, kernel.ptrace
        while True:
            self._busy = False
            if self._wanted:
                self._on_request()
            try:
                thread, status = wait(-1, kernel.ALL_CHILDREN)
            except ChildProcessError:
                if self._closed or not self._calls:
                    return
                self._busy = self._wanted = True
                idle.poll(50)  # Not for ever, as a request may have been served just now.
                continue
            self._busy = True
            if not os.WIFSTOPPED(status):
                self._asked.discard(thread)
                continue
            event, number = status >> 16, os.WSTOPSIG(status)
            if event in (kernel.SECCOMP_EVENT, kernel.EXEC_EVENT):
                self._note(thread, event)
            suspended = event == kernel.STOP_EVENT and number in _STOPS
            resume(
                kernel.LISTEN if suspended else kernel.CONTINUE, thread, 0, 0 if event else number
            )

    def _note(self, thread: int, event: int) -> None:
        if not (calls := self._calls):
            return
        try:
            calls.note(thread) if event == kernel.SECCOMP_EVENT else calls.note_program(thread)
        except ProcessLookupError:  # It was killed while it was stopped.
            pass
        except Exception as error:
            cause = error.args[0] if isinstance(error, MemoryError) and error.args else ""
            cause = cause or f"a call could not be recorded ({type(error).__name__})"
            self._record.gaps[cause] = None
        if self._record.void:  # The flight will run again, and must not show a wrong verdict first.
            self._finish()
            os._exit(0)

    def _on_request(self, *_: object) -> None:
        """Only this thread can seize a process, so a signal interrupts its wait."""
        self._wanted = True
        while self._wanted and not self._busy:
            self._busy, self._wanted = True, False
            with contextlib.suppress(BlockingIOError):
                data = os.read(self._requests, 1 << 16)
                self._closed = not data
                for request in array("i", data):
                    self._finish() if request == FINISH else self._seize(request)
            self._busy = False

    def _seize(self, pid: int) -> None:
        if pid not in self._asked:
            self._asked.add(pid)
            seized = kernel.seize(pid)
            with contextlib.suppress(OSError):
                os.kill(pid, SEIZED if seized else REFUSED)

    def _finish(self) -> None:
        if self._calls:
            self._calls = None
            with contextlib.suppress(OSError), open(self._answers, "wb") as file:
                file.write(self._record.dump())
            self._record.paths.clear()  # A daemon may keep this process for weeks.

    def _leave_the_leader(self) -> None:
        """Hold none of its locks or streams, and get none of its signals."""
        gc.disable()
        os.setsid()  # The scheduler shares time by session, and the task waits for us at each call.
        os.chdir("/")
        signal.set_wakeup_fd(-1)
        for number in (
            signal.SIGINT,
            signal.SIGHUP,
            signal.SIGTERM,
            signal.SIGQUIT,
            signal.SIGPIPE,
            signal.SIGTSTP,
        ):
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for fd in {*map(int, os.listdir("/proc/self/fd"))} - {self._requests, self._answers}:
            with contextlib.suppress(OSError):
                os.close(fd)
        signal.signal(signal.SIGIO, self._on_request)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        fcntl.fcntl(self._requests, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(self._requests, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
