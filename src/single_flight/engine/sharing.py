"""Moves results between the local store and remote ones. Only the local store answers a call.

A caller fetches while it has its turn, so the rest of its herd finds the result at home. A leader
uploads once its local locks are free, while its keeper still holds the `team:` locks, so the other
machines find the result when their turn comes.
"""

import contextlib
import errno
import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from single_flight import protocol
from single_flight.engine.context import MOST_OFFERS, Context, cause_of
from single_flight.engine.judge import Judge
from single_flight.model.miss import Miss
from single_flight.model.outcome import Outcome
from single_flight.model.result import Result, Store, Stored
from single_flight.model.units import show_size
from single_flight.output.console import REPEAT, STDERR, Console
from single_flight.output.log import Damaged, blocks
from single_flight.results.local import LocalStore
from single_flight.results.seal import sealed
lazy from single_flight.flights.launch import Launch
lazy from single_flight.results.foreign import body_size, verified, why_unfit
lazy from single_flight.results.outputs import Outputs
lazy from single_flight.results.privacy import private_read, why_private
lazy from single_flight.results.restore_plan import Refused
lazy from single_flight.system import streams

_STORE = "the shared store"
_SKEW = 300.0  # Seconds by which another machine's clock may be ahead.
_GRACE = 30.0  # A download may take this much longer than the task would.
_SILENCE = 60.0  # Nobody waits for longer on a caller that may be suspended.
_TICK = 0.05


class Vetted:
    """A remote store, less the results that must not even be checked against this machine."""

    remote = True

    def __init__(self, context: Context, store: Store) -> None:
        self._context, self._store = context, store
        self._originals: dict[str, Result] = {}
        self.put, self.forget = store.put, store.forget

    def results(self, identity: str) -> Iterator[Result]:
        with self._context.surviving(_STORE):
            fault = ""
            for result in itertools.islice(self._store.results(identity), MOST_OFFERS):
                if why := why_unfit(result):
                    fault = fault or why
                elif name := private_read(self._context.call, result.reads):
                    fault = fault or f"claims to have read {name[:200]}, which is private"
                else:
                    self._originals[result.flight], now = result, time.time()
                    ahead = now < result.stored < now + _SKEW
                    yield sealed(result._replace(stored=now)) if ahead else result
            if fault:
                raise OSError(errno.EBADMSG, f"a result in it {fault}")

    def open(self, result: Result) -> BinaryIO:
        return self._store.open(self._originals[result.flight])


def every_store(context: Context) -> list[Store]:
    return [Vetted(context, store) if store.remote else store for store in context.stores]


def fetch(
    context: Context, console: Console, judge: Judge, keep: Callable[[], object]
) -> Result | Miss | None:
    """If nothing on this machine answers the call, copy a result that does to the local store.

    `keep` goes on holding the call's turn.
    """
    local = judge.stores
    with _one_worktree_at_a_time(context, keep):
        if not isinstance(protocol.ask(context.call, judge), Miss):
            return None
        judge.stores = every_store(context)
        try:
            while isinstance(found := protocol.ask(context.call, judge), Stored):
                if not isinstance(found.store, Vetted):
                    return None
                if not (miss := _download(context, console, found, keep)):
                    return found.result
                judge.refused[found.result.flight] = miss
                if miss.code == "store":  # Another result would fare no better.
                    return miss
        finally:
            judge.stores = local
    return found if isinstance(found, Miss) else None


@contextlib.contextmanager
def _one_worktree_at_a_time(context: Context, keep: Callable[[], object]) -> Iterator[None]:
    """Equal calls in other worktrees have turns of their own, and need no download of their own."""
    workspace, deadline = context.workspace, time.monotonic() + _SILENCE
    address = f"{workspace.cache}/fetching/{context.keys.key.identity[:2]}"
    with contextlib.closing(workspace.latch(address)) as gate:
        try:
            with contextlib.suppress(OSError):
                while workspace.cache and not gate.take() and time.monotonic() < deadline:
                    keep()
                    gate.wait(_TICK)
            yield
        finally:
            gate.release()


def _download(
    context: Context, console: Console, stored: Stored, keep: Callable[[], object]
) -> Miss | None:
    call, workspace, result = context.call, context.workspace, stored.result
    try:
        if call.options.outputs:
            Outputs(call, workspace, context.keys.key.call).plan(result)
    except Refused as refusal:
        return Miss("outputs", [str(refusal)])
    deadline = time.monotonic() + _GRACE + result.outcome.seconds

    def tick() -> None:
        keep()
        if time.monotonic() > deadline:
            raise TimeoutError(errno.ETIMEDOUT, "it is slower than running the task")

    miss = Miss("store", ["its shared result could not be fetched"])
    with context.surviving(_STORE), stored.store.open(result) as body:
        doing = f"fetching the result of {call.task.name}"
        checked = _with_progress(console, doing, result, verified(result, body), tick)
        try:
            LocalStore(workspace).put(result, checked)
        except Damaged:
            miss = Miss("damaged")
            raise OSError(errno.EBADMSG, "a result in it is damaged") from None
        except OSError as error:
            miss = Miss("damaged") if error.errno == errno.EBADMSG else miss
            raise
        return None
    return miss


class Upload:
    """Made by the leader before its flight. Through a pipe, it tells its keeper that it is busy."""

    def __init__(self, context: Context, console: Console, launch: Launch) -> None:
        self._context, self._console, self._flight = context, console, launch.flight.id
        self._identity = context.keys.key.identity
        heard, told = os.pipe()
        self._heard, self._told = launch.share(heard), launch.own(told)

    def is_due(self, outcome: Outcome) -> bool:
        return outcome.passed and not outcome.why_unstored

    def wait(self, is_lost: Callable[[], object]) -> None:
        """In the keeper: hold the locks until the leader has finished, died or gone silent."""
        deadline = time.monotonic() + _SILENCE
        with contextlib.closing(streams.Reader([self._heard])) as reader:
            while time.monotonic() < deadline and not is_lost():
                for _, data in reader.read(_TICK):
                    if not data or data.endswith(b"\n"):
                        return
                    deadline = time.monotonic() + _SILENCE

    def send(self, outcome: Outcome) -> None:
        """In the leader, once the flight has ended. A store's trouble costs one line."""
        name = self._context.call.task.name
        try:
            if self.is_due(outcome) and (why := self._send()):
                self._console.say(f"{name} passed, not shared: {why}")
        except Exception as error:
            if cause_of(error) not in self._context.faults[:1]:  # That one has been told.
                self._console.say(f"{name} is not shared, as {_STORE} failed: {cause_of(error)}")

    def close(self) -> None:
        os.write(self._told, b"\n")

    def _send(self) -> str:
        call, local = self._context.call, LocalStore(self._context.workspace)
        own = (each for each in local.results(self._identity) if each.flight == self._flight)
        if not (result := next(own, None)):
            return "its result has left the local store"
        with local.open(result) as body:
            result = result._replace(reads=list(result.reads))
            if why := why_unfit(result):
                return f"its result {why}"
            if why := why_private(call, result, body):
                return why
            result = sealed(result._replace(sandbox=""))
            if not self._context.faults:  # After a warning, this would promise too much.
                self._console.say(f"{call.task.name} passed; sharing its result")
            for store in self._context.uploads_to:
                doing, whole = "sharing", blocks(body, 0, body_size(result))
                store.put(result, _with_progress(self._console, doing, result, whole, self._beat))
        return ""

    def _beat(self) -> None:
        os.write(self._told, b".")


def _with_progress(
    console: Console, doing: str, result: Result, body: Iterable[bytes], tick: Callable[[], object]
) -> Iterator[bytes]:
    """A terminal has a live line, and any other reader gets a line now and then."""
    done, total, began = 0, show_size(body_size(result)), time.monotonic()
    show_at, say_at = began + 0.5, began + REPEAT
    for block in body:
        yield block
        done += len(block)
        if (now := time.monotonic()) >= show_at:
            show_at, progress = now + 0.25, f"{doing}: {show_size(done)} of {total}"
            tick()
            console.show(progress)
            if now >= say_at and console.terminal(STDERR) is None:
                say_at = now + REPEAT
                console.say(progress)
    console.erase()
