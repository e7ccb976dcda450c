"""Turns come in order of arrival, and a waiter says who holds the lock and for how long."""

import os
import pty
import random
import re
import select
import signal

from harness import until
from locks.calls import all_pass, job, most_at_once, running, starts, waiting
from single_flight.engine.context import open_workspace
from single_flight.locks.tickets import TICKET, listing


def test_many_waiters_go_in_order_with_any_of_them_killed(project, monkeypatch):
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    dice = random.Random(8)
    running(project, "first", lock="db")
    callers, site = {}, open_workspace(str(project.root))

    def kill(number):
        callers.pop(number).process.kill()

    def queue_up(number):
        """Its ticket fixes its place, well before it says that it waits."""
        earlier = tickets()
        callers[number] = project.start(job(project, str(number), lock="db"))
        until(lambda: tickets() - earlier, lambda: f"the ticket of {callers[number]}")

    def tickets():
        return {name for name in listing(site) if name.endswith(f".{TICKET}")}

    count = int(os.environ.get("WAITERS", 60))
    for number in range(count):
        queue_up(number)
        if number % 20 == 19:
            kill(dice.choice(list(callers)))
    for caller in callers.values():
        caller.says("waiting for")
    stops = sorted(dice.sample(list(callers)[: count * 2 // 3 : 10], 3))
    for number in stops:
        project.hold(str(number))
    project.release("first")
    for number in stops:
        callers[number].says("read one")
        behind = [other for other in callers if other > number and other not in stops]
        for victim in {behind[0], behind[1], *dice.sample(behind, 5)}:
            kill(victim)
        project.release(str(number))
    all_pass(callers.values())
    assert starts(project) == ["first", *map(str, callers)]
    assert most_at_once(project) == 1


def test_a_waiter_says_who_where_how_long_and_its_place(project):
    folder = project.worktree("two")
    all_pass([project.run(job(project, "migrate", lock="db"))])
    holder = running(project, "migrate", cwd=folder, lock="db")
    waiting(project, "earlier", lock="db")
    caller = waiting(project, "later", lock="db")
    assert re.search(
        rf"^single-flight: waiting for lock db, held by migrate \(pid {holder.pid} in {folder}\) "
        r"for [\d.]+s, usually [\d.]+s; place 2 in the queue$",
        caller.err,
        re.MULTILINE,
    )
    assert caller.out == ""


def test_a_waiter_repeats_itself_within_thirty_seconds(project):
    running(project, "holder", lock="db")
    caller = project.run(job(project, "waiter", lock="db", wait="25s"))
    assert caller.err.count("single-flight: waiting for lock db, held by holder") == 2
    assert "\r" not in caller.err


def test_on_a_terminal_the_line_is_live_and_is_erased(project):
    running(project, "holder", lock="db")
    screen, terminal = pty.openpty()
    seen = bytearray()

    def shows(pattern):
        while select.select([screen], [], [], 0)[0]:
            seen.extend(os.read(screen, 4096))
        return re.search(pattern, seen)

    project.start(job(project, "waiter", lock="db"), stderr=terminal, env={"TERM": "xterm"})
    until(lambda: shows(rb"(\r[^\r\n]*lock db; place 1; held for [\d.]+s\x1b\[K){2}"))
    project.release("holder")
    until(lambda: shows(rb"\r\x1b\[Ksingle-flight: running waiter"))
    os.close(screen)
    os.close(terminal)


def test_past_its_wait_nothing_runs_and_a_retry_is_safe(project, interface):
    running(project, "holder", lock="db")
    caller = project.run(project.task(interface, lock="db", wait="0.2s"))
    assert caller.status == {"nox": 1, "make": 2}.get(interface, 75)
    assert "nothing ran, and it is safe to retry (exit 75)" in caller.err
    assert starts(project) == ["holder"]


def test_the_queue_moves_past_a_suspended_waiter_which_then_has_its_turn(project):
    running(project, "holder", lock="db")
    asleep, awake = (waiting(project, label, lock="db") for label in ("asleep", "awake"))
    asleep.process.send_signal(signal.SIGSTOP)
    project.release("holder")
    all_pass([awake])
    asleep.process.send_signal(signal.SIGCONT)
    all_pass([asleep])
    assert starts(project) == ["holder", "awake", "asleep"]
