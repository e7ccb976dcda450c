"""Whoever is signalled, the other callers get a real verdict."""

import os
import signal

import psutil
import pytest

from harness import is_running, until

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL]
each_signal = pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
each_reach = pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["pid", "group"])


def all_pass(project, callers):
    project.release()
    for caller in callers:
        assert caller.finish().status == 0
        assert caller.out == "read one\ndone\n"
    until(lambda: not project.processes())


@each_signal
@each_reach
def test_a_command_goes_on_while_anyone_follows(project, send, number):
    call = project.task("command")
    project.hold()
    leader, follower, last = (project.start(call).says("read one") for _ in range(3))
    other = project.task("command", project.job("other"))
    waiter, next_waiter = (project.start(other).says("waiting") for _ in range(2))
    for caller in (waiter, follower, leader):
        send(caller.pid, number)
        assert caller.finish().status in (-number, 128 + number)
        assert "Traceback" not in caller.err
    all_pass(project, [last, next_waiter])
    assert [label for _, _, label in project.journal] == ["job", "job", "other", "other"]


def test_killing_all_of_the_leaders_descendants_misses_the_flight(project):
    call = project.task("make")
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    head = psutil.Process(leader.pid)
    for process in [head, *head.children(recursive=True)]:
        process.kill()
    all_pass(project, [follower])
    assert project.executions == 1


@each_signal
def test_a_make_flight_goes_on_without_its_leader(project, number):
    call = project.task("make")
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    os.killpg(leader.pid, number)
    leader.finish()
    all_pass(project, [follower])
    assert project.executions == 1


@pytest.mark.parametrize(
    ("interface", "send", "number"),
    [("function", send, number) for send in (os.kill, os.killpg) for number in SIGNALS]
    + [(host, os.killpg, signal.SIGINT) for host in ("invoke", "nox")]
    + [(host, os.kill, signal.SIGKILL) for host in ("invoke", "nox")],
)
def test_one_follower_takes_over_from_a_function_and_says_so(project, interface, send, number):
    call = project.task(interface, reuse=True, reuse_failures=True)
    project.hold()
    leader, *followers = (project.start(call).says("read one") for _ in range(3))
    send(leader.pid, number)
    project.started(2)
    assert not is_running(project.started(1))
    all_pass(project, followers)
    assert project.executions == 2
    for follower in followers:
        assert "lost with its leader; running check again, so its output starts" in follower.err


@each_signal
def test_a_function_goes_on_without_a_follower_or_a_waiter(project, number):
    call = project.task("function")
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    waiter = project.start(call, env={"OTHER": "1"}).says("waiting")
    for caller in (follower, waiter):
        os.killpg(caller.pid, number)
        caller.finish()
    all_pass(project, [leader])
    assert project.executions == 1


@each_signal
@each_reach
def test_a_commands_callers_outlast_its_keeper(project, send, number):
    call = project.task("command", reuse=True)
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    (keeper,) = project.keepers()
    send(keeper.pid, number)
    if number != signal.SIGHUP:  # It has no terminal to lose.
        project.started(2)
        assert not is_running(project.started(1))
        for caller in callers:
            until(lambda caller=caller: caller.err.count("a warning") == 2)
    all_pass(project, callers)
    assert project.executions == (1 if number == signal.SIGHUP else 2)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_half_done_command_without_reuse_is_not_run_again(project, number):
    call = project.task("command")
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    project.keepers()[0].send_signal(number)
    for caller in callers:
        assert caller.finish().status == 128 + number
        assert "it was not run again" in caller.err
    assert project.executions == 1


def test_a_follower_takes_over_a_command_that_died_with_its_leader(project):
    call = project.task("command")
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    os.kill(leader.pid, signal.SIGKILL)
    project.keepers()[0].kill()
    project.started(2)
    all_pass(project, [follower])


@each_signal
def test_a_function_outlasts_its_keeper_and_keeps_the_lock(project, number):
    call = project.task("function")
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    project.keepers()[0].send_signal(number)
    if number == signal.SIGKILL:
        callers[1].says("waiting for task check")
    all_pass(project, callers)
    flights = 2 if number == signal.SIGKILL else 1
    assert [event for event, _, _ in project.journal] == ["start", "end"] * flights


@pytest.mark.parametrize("interface", ["function", "command"])
def test_a_suspended_leader_keeps_its_lock_and_waiters_say_so(project, interface):
    call = project.task(interface)
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    os.killpg(leader.pid, signal.SIGSTOP)
    waiter = project.start(call, env={"OTHER": "1"}).says("is suspended")
    if interface == "function":
        follower.says("the leader of check is suspended")
    assert project.executions == 1
    os.killpg(leader.pid, signal.SIGCONT)
    all_pass(project, [leader, follower, waiter])
    assert [event for event, _, _ in project.journal] == ["start", "end"] * 2


def test_followers_of_a_suspended_function_leave_at_wait_or_on_cancel(project):
    call = project.task("function", wait=1)
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    os.killpg(leader.pid, signal.SIGSTOP)
    assert follower.finish().status == 75
    assert "is suspended; resume it" in follower.err
    assert project.run(["single-flight", "cancel", "check"]).status == 0
    assert leader.finish().status == 143
    until(lambda: not project.processes())


def test_ctrl_c_returns_at_once_if_others_follow_whose_seats_were_deleted(project):
    call = project.task("command")
    project.hold()
    leader, follower = (project.start(call).says("read one") for _ in range(2))
    for seat in project.root.rglob("*.seat"):
        seat.unlink()
    os.kill(leader.pid, signal.SIGINT)
    assert leader.finish().status == -signal.SIGINT
    all_pass(project, [follower])
