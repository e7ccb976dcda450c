"""The conformance suite for lock providers. It needs pytest, and a system with `fork`.

Run it without pytest-xdist, whose workers have a second thread that makes a fork unsafe.

class TestMyLatch(LatchConformance):
    @pytest.fixture
    def new_latch(self, tmp_path):
        return lambda: MyLatch(f"{tmp_path}/lock")
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from single_flight.model.latch import Latch

assert sys.platform != "win32"

type NewLatch = Callable[[], Latch]

_PATIENCE = 60.0
_forking = multiprocessing.get_context("fork")


class Contender:
    """A process with a latch, which does to it as it is told."""

    def __init__(self, new_latch: NewLatch, actions: dict[str, Callable[[Latch], object]]) -> None:
        self._line, theirs = _forking.Pipe()

        def serve() -> None:
            latch = new_latch()
            while True:
                name, arguments = theirs.recv()
                action = actions.get(name) or getattr(type(latch), name)
                theirs.send(action(latch, *arguments))

        self._process = _forking.Process(target=serve)
        self._process.start()
        theirs.close()

    def begin(self, name: str, *arguments: object) -> None:
        self._line.send((name, arguments))

    def result(self) -> Any:
        assert self._line.poll(_PATIENCE), "the latch blocked"
        return self._line.recv()

    def do(self, name: str, *arguments: object) -> Any:
        self.begin(name, *arguments)
        return self.result()

    def signal(self, number: int) -> None:
        assert self._process.pid
        os.kill(self._process.pid, number)

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._line.close()


type Start = Callable[..., Contender]


def _eventually(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


class LatchConformance:
    """Subclass it with a fixture `new_latch`: a function that makes latches for one address."""

    @pytest.fixture
    def start(self, new_latch: NewLatch) -> Iterator[Start]:
        started: list[Contender] = []

        def start(**actions: Callable[[Latch], object]) -> Contender:
            started.append(Contender(new_latch, actions))
            return started[-1]

        yield start
        for contender in started:
            contender.kill()

    def test_each_instance_is_a_contender(self, new_latch: NewLatch) -> None:
        with contextlib.closing(new_latch()) as one, contextlib.closing(new_latch()) as other:
            assert not other.held()
            assert one.take() and one.keep()
            assert other.held() and not other.take()
            other.release()
            assert not other.take(), "a latch that was not held released another's hold"
            one.release()
            assert not one.keep() and not other.held()
            assert one.take()
            one.release()

    def test_sharers_exclude_only_an_exclusive_holder(self, start: Start) -> None:
        sharers, writer = [start() for _ in range(5)], start()
        for sharer in sharers:
            sharer.begin("take", True)
        assert all([sharer.result() for sharer in sharers])  # noqa: C419
        assert not writer.do("held")
        for sharer in sharers:
            assert not writer.do("take")
            assert sharer.do("keep")
            sharer.do("release")
        assert writer.do("take")
        assert not sharers[0].do("take", True)

    def test_twenty_processes_exclude_each_other(self, start: Start, tmp_path: Path) -> None:
        counter = tmp_path / "counter"
        counter.write_text("0")

        def count(latch: Latch) -> None:
            for _ in range(5):
                while not latch.take():
                    latch.wait(0.05)
                seen = int(counter.read_text())
                time.sleep(0.001)
                counter.write_text(str(seen + 1))
                latch.release()

        contenders = [start(count=count) for _ in range(20)]
        for contender in contenders:
            contender.begin("count")
        for contender in contenders:
            contender.result()
        assert counter.read_text() == "100"

    @pytest.mark.parametrize("shared", [False, True])
    def test_a_killed_holder_frees_it(self, start: Start, shared: bool) -> None:
        holder, waiter = start(), start()
        assert holder.do("take", shared)
        assert not waiter.do("take")
        holder.signal(signal.SIGKILL)  # Nobody reaps it, so it stays a zombie.
        assert _eventually(lambda: not waiter.do("held") and waiter.do("take"))

    def test_one_waiter_takes_over_in_each_of_200_rounds(self, start: Start) -> None:
        together = _forking.Barrier(4)

        def rush(latch: Latch) -> bool:
            together.wait()
            return latch.take()

        waiters = [start(rush=rush) for _ in range(4)]
        winners: list[Contender] = []

        def contest() -> bool:
            for waiter in waiters:
                waiter.begin("rush")
            winners[:] = [waiter for waiter in waiters if waiter.result()]
            return bool(winners)

        for round in range(200):
            holder = start()
            assert holder.do("take")
            holder.kill()
            assert _eventually(contest), f"nobody took over in round {round}"
            assert len(winners) == 1, f"{len(winners)} took over in round {round}"
            assert winners[0].do("keep")
            winners[0].do("release")

    def test_a_wait_times_out_and_harms_no_holder(self, start: Start) -> None:
        holder, waiter = start(), start()
        assert holder.do("take")
        holder.signal(signal.SIGSTOP)
        for _ in range(5):
            waiter.do("wait", 0.05)
            assert not waiter.do("take") and not waiter.do("take", True)
        waiter.do("close")
        holder.signal(signal.SIGCONT)
        assert holder.do("keep")
        holder.do("release")
        assert start().do("take"), "a waiter that gave up left something behind"

    def test_a_wait_ends_when_the_holder_lets_go(self, start: Start) -> None:
        holder, waiter = start(), start()
        assert holder.do("take")
        waiter.begin("wait", 10 * _PATIENCE)
        holder.do("release")
        waiter.result()
        assert _eventually(lambda: waiter.do("take"))

    @pytest.mark.parametrize("leader", ["close", "die"])
    def test_a_keeper_outlasts_its_leader(self, start: Start, leader: str) -> None:
        holder, waiter = start(fork=_fork_keeper), start()
        assert holder.do("take")
        with _killing(holder.do("fork")):
            holder.do("close") if leader == "close" else holder.kill()
            assert not any(waiter.do("wait", 0.02) or waiter.do("take") for _ in range(10))
        assert _eventually(lambda: waiter.do("take"))

    def test_a_leader_that_stays_outlasts_its_keeper(self, start: Start) -> None:
        holder, waiter = start(fork=_fork_keeper), start()
        assert holder.do("take")
        with _killing(holder.do("fork")):
            assert waiter.do("held")
        assert not any(waiter.do("wait", 0.02) or waiter.do("take") for _ in range(10))
        holder.do("release")
        assert _eventually(lambda: waiter.do("take"))

    def test_a_child_holds_nothing_after_a_release(self, start: Start) -> None:
        holder, waiter = start(fork=lambda latch: _fork(lambda: None)), start()
        assert holder.do("take")
        with _killing(holder.do("fork")):
            holder.do("release")
            assert waiter.do("take")


def _fork(tick: Callable[[], object]) -> int:
    """The pid of a child that calls `tick` over and over, after the first call."""
    ready = _forking.Event()
    if pid := os.fork():
        assert ready.wait(_PATIENCE)
        return pid
    try:
        for _ in range(int(_PATIENCE / 0.01)):
            tick()
            if not ready.is_set():
                ready.set()
            time.sleep(0.01)
    finally:
        os._exit(0)


def _fork_keeper(latch: Latch) -> int:
    keep = {0, 1, 2, *latch.descriptors()}

    def tick() -> None:
        if keep:
            for fd in set(map(int, os.listdir("/dev/fd"))) - keep:
                with contextlib.suppress(OSError):
                    os.close(fd)
            keep.clear()
        assert latch.keep()

    return _fork(tick)


@contextlib.contextmanager
def _killing(pid: int) -> Iterator[None]:
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)
