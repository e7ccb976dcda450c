"""A flight's work, as its keeper handles it: a command, or a function in the leader."""

import contextlib
import errno
import json
import os
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from single_flight.model.call import Call
from single_flight.model.outcome import UNSTARTED, Outcome, outcome_of
from single_flight.output.console import write_all
from single_flight.system import spawn
from single_flight.system.streams import Channel


class Terminal(NamedTuple):
    """A command's `/dev/tty`."""

    fd: int
    is_input: bool  # It is the command's standard input too.
    has_keys: bool  # The leader passes on keys from the start, without being asked.


class Job(Protocol):
    pid: int  # The process at the head of the work.
    done: int  # A pipe that gives the outcome as one line of JSON.
    outlives_leader: bool
    owns_children: bool  # Whether every process that the head starts is the flight's.
    inputs: list[int]  # Where its input arrives: standard input, and then any other terminal.

    def start(self) -> None: ...
    def stop(self, number: int) -> None: ...
    def resized(self) -> None: ...
    def asks_for_keys(self) -> bool: ...
    def retire(self) -> None: ...


def send_outcome(fd: int, outcome: Outcome) -> None:
    try:
        write_all(fd, json.dumps(outcome._asdict()).encode() + b"\n")
    except OSError:  # The keeper has died.
        return


class CommandJob:
    outlives_leader = owns_children = True

    def __init__(
        self,
        call: Call,
        argv: Sequence[str],
        env: dict[str, str],
        channels: Sequence[Channel],
        watcher: spawn.Watcher,
        terminal: Terminal | None,
        enter: Callable[[], None] | None,
    ) -> None:
        self._enter = enter
        self._call = call
        self._argv = argv
        self._env = env
        self._sinks = [channel.sink for channel in channels]
        self._watcher = watcher
        self._terminal = terminal
        self.inputs = [terminal.fd if terminal and terminal.is_input else 0]
        self.pid = 0
        self.done = -1

    def start(self) -> None:
        self.done, report = os.pipe()
        self._watcher.start()
        self._child = spawn.Child(self._watcher)
        if self._terminal:
            self._child.control(self._terminal.fd, self._terminal.is_input)
            if self._terminal.has_keys:
                self._child.bring_forward()
        try:
            self._child.start(self._argv, self._call.folder, self._env, self._sinks, self._enter)
        except OSError as error:
            status = 127 if error.errno == errno.ENOENT else 126
            cause = "no such program" if status == 127 else error.strerror
            send_outcome(report, Outcome(status, UNSTARTED, f"{self._argv[0]}: {cause}"))
            return
        self.pid = self._child.pid

        def wait() -> None:
            code, cpu, peak = self._child.wait()
            send_outcome(report, outcome_of(code)._replace(cpu=cpu, peak=peak))

        threading.Thread(target=wait, daemon=True).start()

    def stop(self, number: int) -> None:
        self._child.send(number)

    def resized(self) -> None:
        self._child.resized()

    def asks_for_keys(self) -> bool:
        asks = bool(self._terminal) and self._child.wants_terminal()
        if asks:
            self._child.bring_forward()
        return asks

    def retire(self) -> None:
        self._child.retire()


class FunctionJob:
    outlives_leader = False

    def __init__(self, done: int, orders: int, watcher: spawn.Watcher, inputs: list[int]) -> None:
        self.inputs = inputs
        self.pid = os.getpid()
        self.owns_children = threading.active_count() == 1
        self.done = done
        self._orders = orders
        self._watcher = watcher

    def start(self) -> None:
        """The leader starts the function."""
        self._watcher.start()

    def stop(self, number: int) -> None:
        with contextlib.suppress(OSError):  # The leader has died.
            os.write(self._orders, b"\n")

    def resized(self) -> None:
        """The leader's own terminal has told it, but before ours had the new size."""
        spawn.tell_of_resize(self.pid)

    def asks_for_keys(self) -> bool:
        """It has its leader's own terminal."""
        return False

    def retire(self) -> None:
        self._watcher.dismiss()
