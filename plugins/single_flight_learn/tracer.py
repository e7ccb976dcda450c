"""One flight's tracer, as its leader, its keeper and each of its new processes use it."""

import contextlib
import fcntl
import mmap
import os
import select
import signal
import sys
import termios
import warnings
from array import array
from collections.abc import Sequence

assert sys.platform == "linux"

from single_flight import api
from single_flight_learn import kernel
from single_flight_learn.loop import FINISH, REFUSED, SEIZED, Loop
from single_flight_learn.reads import Reading
from single_flight_learn.record import Record
from single_flight_learn.support import DENIED, remember_denial, remember_void, voided_here
lazy from single_flight_learn.host import add_accesses
lazy from single_flight_learn.notes import Notes

_PATIENCE = 60.0
_SIGNALS = (SEIZED, REFUSED, signal.SIGPIPE)
# The places in the memory that all of a flight's processes share.
_PID, _SEIZED, _FAILED, _VOID = range(4)


def has_input() -> bool:
    with contextlib.suppress(OSError):
        return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    return False


class PathTracer:
    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        self._call, self._workspace = call, workspace
        self._root = os.fsencode(call.root)
        self._reading = Reading(call, workspace)
        self._shared = memoryview(mmap.mmap(-1, 16)).cast("i")
        self._entered = False
        requests, self._requests = os.pipe()
        self._answers, answers = os.pipe()
        self.descriptors = [self._requests, self._answers]
        self._notes = None
        if isinstance(call.work, api.Function):
            self._notes = Notes(call.root)
            self.descriptors += [each.file.fileno() for each in (self._notes, *self._notes.outer)]
        try:
            self._start(Loop(self._root, call.env, requests, answers))
        finally:
            os.close(requests)
            os.close(answers)

    def enter(self) -> None:
        """The filter goes on only once the tracer has seized this process."""
        if self._entered or self._shared[_FAILED]:
            return
        self._entered, traced = True, False
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            kernel.allow_tracer(self._shared[_PID])
            answer = None
            while not answer:  # A request can come just too early to interrupt the tracer's wait.
                with contextlib.suppress(BrokenPipeError):
                    os.write(self._requests, array("i", [os.getpid()]))
                answer = signal.sigtimedwait(_SIGNALS, 0.005)
            if traced := answer.si_signo == SEIZED and kernel.install_filter():
                self._shared[_SEIZED] = 1
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            if not traced:
                self._shared[_FAILED] = 1

    def note(self, accesses: Sequence[api.Access]) -> None:
        assert self._notes
        self._notes.add(accesses)

    def has_disturbed(self) -> bool:
        """The tracer answers unasked only as it dies, which kills its processes."""
        return bool(self._shared[_SEIZED]) and self._has_answered(0)

    def finish(self) -> api.Trace:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._requests, array("i", [FINISH]))
        if not self._has_answered(_PATIENCE):
            return api.Trace(gaps=["its tracer did not answer"])
        with open(self._answers, "rb", closefd=False) as pipe:
            record = Record.load(self._root, pipe.read())
        if self._shared[_FAILED] and not self._shared[_SEIZED]:
            remember_denial(self._workspace)  # Some sandboxes kill a process that tries.
            return api.Trace(gaps=[DENIED])
        if not record or record.void:
            # The kernel kills the processes of a tracer that dies.
            why = record.void if record else "its tracer was killed"
            remember_void(self._workspace, self._call.task.name, why, lasting=bool(record))
            self._shared[_VOID] = 1
            return api.Trace(void=why)
        if self._shared[_FAILED]:
            return api.Trace(gaps=["one of its processes could not be traced"])
        if not self._notes:
            return self._reading.trace(record)
        accesses, inner = self._notes.load()
        add_accesses(record, accesses, self._root)
        trace = self._reading.trace(record)
        reads = [*dict.fromkeys([*trace.reads, *inner])]
        for outer in self._notes.outer:
            outer.add(reads=reads)
        return trace._replace(reads=reads)

    def close(self) -> None:
        if self._shared[_VOID]:
            voided_here.add(self._call.task.name)
        os.close(self._requests)
        os.close(self._answers)
        if self._notes:
            self._notes.close()

    def _has_answered(self, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self._answers)
        return bool(poll.poll(seconds * 1000))

    def _start(self, loop: Loop) -> None:
        """It is nobody's child, so that whoever kills a caller's descendants misses it."""
        # A Ctrl-C must not reach it while it is still in the leader's group.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # It takes no host's lock.
                parent = os.fork()
            if not parent:
                try:
                    if pid := os.fork():
                        self._shared[_PID] = pid
                    else:
                        loop.run()
                finally:
                    os._exit(0)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(parent, 0)
