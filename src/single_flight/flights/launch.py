"""Starts a flight and its keeper, and is the leader's line to them."""

import contextlib
import os
import threading
import time
from collections.abc import Callable

from single_flight.flights.flight import (
    CROWD,
    HEADER,
    LEADER,
    LIVE,
    LOG,
    MANIFEST,
    Flight,
    Header,
    Presence,
)
from single_flight.flights.follow import DAMAGED, KEEPER_DIED, Follower
from single_flight.flights.jobs import Job
from single_flight.flights.keeper import Finisher, Keeper
from single_flight.locks.turn import Turn
from single_flight.model.call import Call
from single_flight.model.latch import Latch
from single_flight.model.outcome import MERGED, ORDERED, Outcome
from single_flight.model.sources import Tracer
from single_flight.output import log
from single_flight.output.console import STDERR, STDOUT, Console
from single_flight.output.fit import is_merged
from single_flight.system import files, signals, spawn, stdin, streams
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace


class Launch:
    """A flight that others can join from the moment this exists."""

    def __init__(
        self,
        call: Call,
        workspace: Workspace,
        console: Console,
        turn: Turn,
        header: Header,
        manifest: list[bytes],
    ) -> None:
        self.console = console
        self._workspace = workspace
        self.call = call
        self.turn = turn
        self._owned = contextlib.ExitStack()
        self._keepers: list[int] = []  # Descriptors that are the keeper's once it runs.
        self._shared: list[int] = []  # Those that both need.
        self._part: Callable[[], None] = lambda: None
        self.flight, self._live = self._claim(f"{time.time_ns():016x}-{turn.ticket.id}")
        self._log = self._log_reader = -1
        with contextlib.suppress(OSError):
            self._log = state.create(self.flight.file(LOG), os.O_APPEND)
            self._log_reader = files.open_file(self.flight.file(LOG))
        self.presence = self._owned.enter_context(contextlib.closing(Presence(self.flight, LEADER)))
        self._present = self.presence.take()
        # Only one channel for both streams keeps the order between them.
        merged = is_merged(console.files())
        output = streams.open_channel(console.terminal(STDOUT))
        errors = output if merged else streams.open_channel(console.terminal(STDERR))
        self.channels = [output, errors]
        self.asked_for_keys = threading.Event()
        input_state = stdin.input_state()
        self.took_input = self._has_data = input_state == stdin.DATA  # A rerun would lack it.
        for channel in set(self.channels):
            self.own(channel.source)
            self.own(channel.sink)
        self._from_keeper, to_leader = os.pipe()
        self.own(self._from_keeper)
        self._keepers += [fd for fd in (self._log, self._log_reader, to_leader) if fd >= 0]
        self.writer = log.LogWriter(self._log, to_leader)
        self._follower = Follower(call, console, self.presence, None)
        self._frames = log.Frames()
        self._end: bytes | None = None
        self._started = self._ready = self._closed = self._damaged = False
        self._reader = streams.Reader([self._from_keeper])
        self._owned.callback(self._reader.close)
        header = header._replace(
            pid=os.getpid(),
            started=time.time(),
            terminals=[s for s, c in enumerate(self.channels, 1) if c.terminal is not None],
            private=header.private or ("it has data on standard input" if self._has_data else ""),
            git=dict(header.git),
            locks=workspace.config.locks,
            input=input_state,
            layout=MERGED if merged else ORDERED,
        )
        state.write(self.flight.file(MANIFEST), manifest)
        if self._present:
            state.save(self.flight.file(HEADER), header._asdict())

    def own(self, fd: int) -> int:
        self._owned.callback(os.close, fd)
        return fd

    def share(self, fd: int) -> int:
        self._shared.append(fd)
        return self.own(fd)

    def hand_over(self, fd: int) -> int:
        self._keepers.append(fd)
        return fd

    def start(self, job: Job, finisher: Finisher, tracer: Tracer | None) -> None:
        """Hand the flight to its keeper, and return when that is ready or dead."""
        crowd = self._workspace.latch(self.flight.file(CROWD)) if self._present else None
        keeper = Keeper(
            self.call, self.turn, self.flight, self._live, crowd, job, self.channels, self.writer
        )
        keep = {*self._shared, *self.turn.descriptors(), *self._live.descriptors()}
        keep.update(tracer.descriptors if tracer else ())
        keep.update(fd for channel in self.channels for fd in channel if fd is not None)
        with signals.deferred():  # Unwinding from here would release what is the keeper's by now.
            self._part = spawn.detach(
                lambda: keeper.keep(self._log_reader, finisher, tracer, self._has_data),
                self._keepers,
                keep,
            )
            self._keepers = []
            if spawn.KEEPER_IS_A_PROCESS:
                self._live.close()
                if job.outlives_leader:
                    self.turn.close()
            self._started = True
        while not self._ready and not self._closed:
            self._listen(1)

    def follow(self) -> Outcome:
        """Deliver the output until the keeper has landed the flight and let go of its locks."""
        while self._started and self._end is None and not self._closed:
            self._listen(self._follower.nap())
        self._catch_up()
        if self._end is None:
            return KEEPER_DIED
        try:
            return DAMAGED if self._damaged else self._follower.outcome(self._end)
        except log.Damaged:
            return DAMAGED

    def close(self) -> None:
        self._part()
        self._live.release()
        self._live.close()
        while self._keepers:
            os.close(self._keepers.pop())
        self._owned.close()

    def _listen(self, timeout: float) -> None:
        arrived = self._reader.read(timeout)
        self._catch_up()  # Whatever comes through the pipe comes after all that is in the log.
        for _, data in arrived:
            self._closed = not data
            for kind, payload in self._frames.feed(data):
                if kind == log.READY:
                    self._ready = True
                elif kind == log.INPUT:
                    self.took_input = True
                elif kind == log.KEYS:
                    self.asked_for_keys.set()
                elif kind == log.DISK_FULL:  # We have shown all that the log holds.
                    with contextlib.suppress(OSError):
                        os.truncate(self.flight.file(LOG), 0)
                elif kind == log.END:
                    self._end = payload
                else:
                    self._follower.deliver(kind, payload)

    def _catch_up(self) -> None:
        try:
            if self._ready and not self._damaged:
                self._follower.catch_up()
        except log.Damaged:
            self._damaged = True

    def _claim(self, id: str) -> tuple[Flight, Latch]:
        """Put the flight in the first of its task's folders that can be written.

        If none can, it has no files: nobody joins it, and its output comes through the pipe.
        """
        workspace = self._workspace
        for folder in workspace.task_folders(self.call.task.name):
            flight = Flight(workspace, f"{folder}/flights/{id}")
            live = workspace.latch(flight.file(LIVE))
            with contextlib.suppress(OSError):
                while not live.take():  # Someone is looking whether it is held.
                    time.sleep(0.001)
                break
        return flight, live
