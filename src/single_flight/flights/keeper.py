"""The keeper holds a flight's locks, owns its processes, and writes its log."""

import contextlib
import json
import signal
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol
lazy import traceback

from single_flight.flights.flight import CANCEL, ENDED, TYPED, UP, Flight, sweep
from single_flight.flights.jobs import Job
from single_flight.flights.monitor import ProcessMonitor
from single_flight.flights.servers import answers
from single_flight.locks.turn import Turn
from single_flight.model.call import Call, Command
from single_flight.model.latch import Latch
from single_flight.model.outcome import (
    CANCELLED,
    KILLED,
    LOST,
    MERGED,
    ORDERED,
    TIMED_OUT,
    UNORDERED,
    Outcome,
)
from single_flight.model.sources import Tracer
from single_flight.model.units import show_duration
from single_flight.output import log
from single_flight.output.binding import PathBinding
from single_flight.output.console import STDERR, STDOUT
from single_flight.system import spawn, stdin, streams

LINGER = 30.0
_TICK = 0.05
_GRACE = 5.0
_TAIL = 4096
_HOST = "keeper" if spawn.KEEPER_IS_A_PROCESS else "leader"


class FinishedFlight(NamedTuple):
    """A flight whose work is over, and whose locks are still held."""

    path: str
    id: str
    outcome: Outcome
    terminals: list[int]
    log: int  # A descriptor to read the log from.
    size: int
    checksum: str


class Finisher(Protocol):
    """What the engine does in the keeper."""

    def killed_by_its_output(self, failure: Outcome, tail: bytes) -> Outcome: ...
    def finish(self, flight: FinishedFlight) -> Outcome: ...
    def will_upload(self, outcome: Outcome) -> bool: ...
    def wait_for_upload(self, is_lost: Callable[[], object]) -> None: ...


def outcome_if_lost(turn: Turn) -> Outcome | None:
    """Go on holding the turn. A flight that has lost a lock has no verdict."""
    lost = turn.keep()
    return Outcome(75, CANCELLED, f"stopped, as it lost its {lost}") if lost else None


def outcome_if_overdue(call: Call, began: float) -> Outcome | None:
    if (limit := call.options.timeout) and time.monotonic() - began > limit:
        return Outcome(124, TIMED_OUT, f"timed out after {show_duration(limit)}")
    return None


class Keeper:
    def __init__(
        self,
        call: Call,
        turn: Turn,
        flight: Flight,
        live: Latch,
        crowd: Latch | None,
        job: Job,
        channels: Sequence[streams.Channel],
        writer: log.LogWriter,
    ) -> None:
        """With no `crowd`, as on a full disk, the leader is the only caller."""
        self._call = call
        self._turn = turn
        self._flight = flight
        self._live = live
        self._job = job
        self._channels = channels
        self._writer = writer
        self._streams = {channels[1].source: STDERR, channels[0].source: STDOUT}
        self._layout = ORDERED
        self._binding = PathBinding(*flight.workspace.landmarks.values())
        self._crowd = crowd
        self._report = b""
        self._tail = b""
        self._own: Outcome | None = None  # What the work itself ended with.
        self._stopped: Outcome | None = None
        self._force_at = self._linger_until = 0.0
        self._asked_to_end = False
        self._suspended = self._given_input = self._asked_for_keys = False

    def keep(
        self, log_reader: int, finisher: Finisher, tracer: Tracer | None, has_data: bool
    ) -> None:
        self._finisher, self._tracer = finisher, tracer
        self._given_input = has_data
        try:
            outcome = self._supervise()
        except Exception:  # Its own standard error leads nowhere.
            self._writer.tell_leader(STDERR, traceback.format_exc().encode(errors="replace"))
            raise
        terminals = [s for s, c in enumerate(self._channels, 1) if c.terminal is not None]
        writer = self._writer
        if not writer.whole:
            outcome = outcome._replace(unstored="the disk is full, or cannot be written")
        size, checksum = writer.size, writer.checksum
        try:
            outcome = finisher.finish(
                FinishedFlight(
                    self._flight.path,
                    self._flight.id,
                    outcome,
                    terminals,
                    log_reader,
                    size,
                    checksum,
                )
            )
        except Exception as error:  # A result that cannot be kept is still the callers' result.
            outcome = outcome._replace(unstored=f"{type(error).__name__}: {error}")
        end = writer.end(outcome)
        self._live.release()
        holds_more = finisher.will_upload(outcome) and self._turn.release_all_but_team_locks()
        if not holds_more:
            self._turn.release()
        if self._crowd:
            self._crowd.release()
        sweep(self._flight.workspace, self._call.task.name)
        writer.tell_leader(log.END, end)
        if holds_more:  # Other machines must find the result when their turn comes.
            finisher.wait_for_upload(self._turn.keep)
            self._turn.release()
        spawn.become_reader_of(list(self._streams))

    def _supervise(self) -> Outcome:
        job = self._job
        self._inputs = [spawn.InputWatch(fd) for fd in job.inputs]
        spawn.on_termination(lambda: setattr(self, "_asked_to_end", job.outlives_leader))
        self._turn.keep()
        self._live.keep()
        with contextlib.suppress(OSError):  # Opens it, in case the state is deleted.
            if self._crowd and self._crowd.take():
                self._crowd.release()
        self._began = tick_at = time.monotonic()
        job.start()
        self._writer.tell_leader(log.READY)
        spawn.let_go_of_leader()
        self._monitor = ProcessMonitor(job, self._turn.ticket.id)
        with contextlib.closing(streams.Reader([*self._streams, job.done])) as reader:
            while self._own is None:
                self._pump(reader, _TICK)
                if self._own is None and (now := time.monotonic()) >= tick_at + _TICK:
                    tick_at = now
                    self._tick(now)
            seconds = time.monotonic() - self._began
            self._flight.mark(ENDED)
            outcome = self._stopped or outcome_if_lost(self._turn) or self._own
            if outcome.verdict == "failed" and isinstance(self._call.work, Command):
                self._drain(reader)
                outcome = self._finisher.killed_by_its_output(outcome, self._tail)
            if outcome.ending in (KILLED, LOST, CANCELLED, TIMED_OUT):
                self._monitor.stop_all()
            job.retire()
            self._drain(reader)
        outcome = self._with_input(outcome)._replace(layout=self._layout, bound=self._binding.bound)
        peak = max(self._own.peak, self._monitor.peak)
        return outcome._replace(seconds=seconds, cpu=self._own.cpu, peak=peak)

    def _with_input(self, outcome: Outcome) -> Outcome:
        """Add what is known of the task's use of its input."""
        self._look_for_input()
        standard, *others = self._inputs
        typed = self._flight.has(TYPED) or any(each.arrived() for each in others)
        if standard.left_unread() and not typed:
            outcome = outcome._replace(ignored_input=stdin.DATA)
        elif self._given_input:
            outcome = outcome._replace(private="it was given input")
        elif self._asked_for_keys and not self._writer.tell_leader(log.READY):
            outcome = outcome._replace(private="it lost the terminal that it was reading")
        elif standard.stayed_open():
            outcome = outcome._replace(ignored_input=stdin.OPEN)
        for each in self._inputs:
            each.close()
        return outcome

    def _drain(self, reader: streams.Reader) -> None:
        """A daemon may hold the pipes open and go on writing, so only what they hold is read."""
        any(not self._pump(reader, 0) for _ in range(64))

    def _pump(self, reader: streams.Reader, timeout: float) -> bool:
        arrived = reader.read(timeout)
        self._note_layout({fd for fd, data in arrived if data and fd in self._streams}, reader)
        # A function goes on when tracing has killed its processes, and would report that.
        void = arrived and self._tracer and self._tracer.has_disturbed()
        for fd, data in arrived:
            if fd in self._streams and data and not void:
                self._writer.append(self._streams[fd], data)
                if self._call.options.reuse:  # No other flight serves another worktree.
                    self._binding.feed(self._streams[fd], data)
                self._tail = (self._tail + data[-_TAIL:])[-_TAIL:]
            elif fd == self._job.done and self._own is None:
                self._report += data
                if data.endswith(b"\n"):
                    self._own = Outcome(**json.loads(self._report))
                elif not data:
                    self._own = Outcome(137, LOST, "lost with its leader")
        return bool(arrived)

    def _note_layout(self, spoke: set[int], reader: streams.Reader) -> None:
        """The order is certain as long as each read of one stream leaves the other one empty."""
        if not spoke or self._layout != ORDERED:
            return
        if len(self._streams) == 1:
            self._layout = MERGED
        elif self._streams.keys() <= spoke | reader.waiting():
            self._layout = UNORDERED

    def _tick(self, now: float) -> None:
        self._live.keep()
        self._writer.make_room()
        if self._job.asks_for_keys():
            self._asked_for_keys = True
            self._writer.tell_leader(log.KEYS)
        self._look_for_input()
        if any([streams.copy_size(channel) for channel in self._channels]):  # noqa: C419
            self._job.resized()
        if self._monitor.sample(now):
            self._publish()
        reason = self._reason_to_stop(now)
        if reason and not self._stopped:
            self._stopped, self._force_at = reason, now + _GRACE
            self._flight.mark(CANCEL)
            self._monitor.measure()  # A process whose parent has died is harder to find.
            interrupted = reason.status == 128 + signal.SIGINT
            self._job.stop(signal.SIGINT if interrupted else signal.SIGTERM)
            if not self._job.outlives_leader:  # It may be waiting for them.
                self._monitor.stop_programs()
        elif self._stopped and now >= self._force_at:
            self._force_at = now + 1
            self._job.stop(spawn.KILL)
            self._monitor.stop_all()

    def _look_for_input(self) -> None:
        if not self._given_input and (
            any(each.arrived() for each in self._inputs) or self._flight.has(TYPED)
        ):
            self._given_input = True
            self._writer.tell_leader(log.INPUT)

    def _publish(self) -> None:
        suspended = self._monitor.is_suspended(self._turn.ticket.pid)
        self._turn.update(self._monitor.memory, self._monitor.cores, suspended)
        if suspended and not self._suspended and not self._job.outlives_leader:
            note = f"the leader of {self._call.task.name} is suspended; `fg` there resumes it"
            self._writer.append(log.NOTE, note.encode(errors="replace"))
        self._suspended = suspended
        if self._monitor.leader_died():  # A child that it forked may still hold its pipe.
            self._own = Outcome(137, LOST, "lost with its leader")

    def _reason_to_stop(self, now: float) -> Outcome | None:
        options = self._call.options
        if lost := outcome_if_lost(self._turn):
            return lost
        if self._stopped:
            return None
        if options.port and not self._flight.has(UP) and answers(options.port):
            self._flight.mark(UP)
        if overdue := outcome_if_overdue(self._call, self._began):
            return overdue
        if self._flight.has(CANCEL):
            return Outcome(143, CANCELLED, "cancelled")
        if self._asked_to_end:
            return Outcome(143, LOST, f"lost with its {_HOST}")
        return self._abandoned(now) if self._job.outlives_leader else None

    def _abandoned(self, now: float) -> Outcome | None:
        """Nobody can join once we hold the crowd's latch, so it is kept if the flight must stop."""
        if not self._is_alone():
            self._linger_until = 0
            return None
        killed = self._flight.clear_presences(crowd_is_gone=True)
        # What is inside another flight has that flight's locks, so it must not outlast it.
        if killed and self._call.options.reuse and not self._turn.ticket.inside:
            self._linger_until = now + LINGER
        if self._crowd and now < self._linger_until:
            self._crowd.release()
            return None
        number = signal.SIGTERM if killed or self._linger_until else signal.SIGINT
        return Outcome(128 + number, LOST, "stopped, as all its callers had left")

    def _is_alone(self) -> bool:
        with contextlib.suppress(OSError):
            if self._crowd:
                return self._crowd.take()
        return not self._writer.tell_leader(log.READY)
