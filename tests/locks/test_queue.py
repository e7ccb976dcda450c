"""What waiting costs, and when it ends. The turns are real, and all in this process."""

import contextlib
import resource
from types import SimpleNamespace

import pytest

from single_flight import NoTurn
from single_flight.engine.context import open_workspace
from single_flight.locks import turn, waiting
from single_flight.locks.requests import named_locks
from single_flight.locks.tickets import Ticket
from single_flight.locks.usage import demand_of
from single_flight.output.console import Console
from single_flight.workspace import state


@pytest.fixture
def arrive(project, monkeypatch):
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    monkeypatch.setattr(turn, "_NAP", 0)
    monkeypatch.setattr(turn, "_REVIEW", 0)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    site, turns = open_workspace(str(project.root)), []
    with contextlib.closing(Console()) as console:

        def arrive(wait=600):
            wants = named_locks(site, ["db"])
            ticket = Ticket(f"{len(turns):022}", "task", site.root, site.root, 1, "", wants, [])
            turns.append(turn.Turn(site, console, ticket, wait, lambda: demand_of(site, "", "")))
            turns[-1].take()
            return turns[-1]

        yield arrive
        for each in turns:
            each.release()
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, time=lambda: clock.now)
    monkeypatch.setattr(waiting, "time", clock)
    return clock


def test_a_waiter_reads_no_more_files_in_a_long_queue_than_in_a_short_one(arrive, monkeypatch):
    reads, read = [], state.read
    monkeypatch.setattr(state, "read", lambda path: reads.append(path) or read(path))

    def reads_for_each(count):
        reads.clear()
        holder, *waiters = [arrive() for _ in range(count)]
        for waiter in waiters:
            holder.release()
            while not waiter.take():
                pass
            holder = waiter
        holder.release()
        return len(reads) / count

    assert reads_for_each(200) < 1.5 * reads_for_each(20)


def test_the_wait_starts_again_when_the_queue_moves(arrive, clock):
    first, second, third = arrive(), arrive(), arrive(wait=10)
    clock.now = 9
    first.release()
    while not second.take():
        pass
    assert not third.take()
    clock.now = 18
    assert not third.take()
    clock.now = 19
    with pytest.raises(NoTurn):
        third.take()


def test_a_waiter_that_gives_up_does_not_prolong_the_wait_of_the_next(arrive, clock):
    _, second, third = arrive(), arrive(), arrive(wait=10)
    clock.now = 9
    second.release()
    assert not third.take()
    clock.now = 10
    with pytest.raises(NoTurn):
        third.take()
