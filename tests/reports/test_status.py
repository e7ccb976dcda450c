import json
import os
import signal
import socket

import pytest

from harness import is_running, until
from postgres import free_port, postgres  # noqa: F401
from single_flight.history.events import read_history


def test_an_idle_machine_says_so_and_leaves_no_state_in_the_folder(project, report):
    assert report("status") == {"flights": [], "queue": [], "locks": []}
    assert project.run(["single-flight", "status"]).out == "No flight is running.\n"
    assert not (project.root / ".single-flight").exists()


@pytest.mark.parametrize("interface", ["function", "make"])
def test_flights_followers_queue_and_locks(project, report, site, interface):
    call = project.task(interface, lock="repo:db")
    project.run(call)
    project.hold()
    for _ in range(3):
        project.start(call).says("read one")
    other = project.task("command", name="migrate", lock="repo:db")
    waiter = project.start(other).says("waiting")
    until(lambda: report("status")["flights"][0]["memory"])

    status = report("status", cwd=project.folder / "home")
    [flight], [queued], [lock] = status.values()
    assert (flight["task"], flight["state"], flight["followers"]) == ("check", "running", 2)
    assert flight["folder"] == flight["worktree"] == str(project.root)
    assert flight["age"] > 0 and flight["memory"] > 1 << 20
    [first] = [event for event in read_history(site) if event.kind == "flight"]
    assert flight["left"] + flight["age"] == pytest.approx(first.seconds, abs=0.005)
    assert (queued["task"], queued["pid"]) == ("migrate", waiter.pid)
    assert (queued["waits_for"], queued["place"]) == ("lock repo:db", 1)
    assert (lock["name"], lock["waiting"]) == ("repo:db", 1)
    assert [(h["task"], h["pid"]) for h in lock["holders"]] == [("check", flight["pid"])]

    text = project.run(["single-flight", "status"]).out
    assert all(word in text for word in ("Flights", "Queue", "lock repo:db", str(project.root)))
    assert text.isascii() and "\x1b" not in text and " \n" not in text


def test_a_leader_that_left_is_not_taken_for_a_follower(project, report):
    call = project.task("command")
    project.hold()
    leader, _ = (project.start(call).says("read one") for _ in range(2))
    leader.process.kill()
    leader.finish()
    [flight] = report("status")["flights"]
    assert (flight["followers"], flight["left"]) == (1, None)


def test_a_caller_that_waits_for_a_slot(project, report):
    call, other = project.task("command", slots=1), project.worktree("other")
    project.hold()
    project.start(call).says("read one")
    project.start(call, cwd=other).says("waiting")
    [queued] = report("status")["queue"]
    assert (queued["worktree"], queued["waits_for"], queued["place"]) == (str(other), "a slot", 1)
    assert report("explain", "check")["action"] == "join"


def test_watch_follows_changes_until_interrupted(project):
    watcher = project.start(["single-flight", "status", "--watch", "--json"]).says('"flights": []')
    project.hold()
    project.start(project.task("command"))
    watcher.says('"task": "check"').process.send_signal(signal.SIGINT)
    assert (watcher.finish().status, watcher.err) == (-signal.SIGINT, "")
    assert all(json.loads(line)["version"] == 1 for line in watcher.out.splitlines())


def test_looking_buries_no_dead_flight(project, report):
    project.hold()
    leader = project.start(project.task("function")).says("read one")
    ours = [process for process in project.processes() if "check.py" in process.cmdline()]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in ours:
            os.kill(process.pid, number)
    leader.finish()
    until(lambda: not report("status")["flights"])
    before = sorted(project.cache.glob("queue/*"))
    # What the flight itself started may go with it, so this stands in for a survivor.
    marked = {"SINGLE_FLIGHT_INSIDE": before[0].name.partition(".")[0]}
    survivor = project.start(project.job(), env=marked).says("read one")
    for words in (["status"], ["explain", "check"], ["doctor"], ["stats"], ["clean"]):
        report(*words)
    assert before == sorted(project.cache.glob("queue/*"))
    assert is_running(survivor.pid)
    project.start(project.task("function")).says("read one")
    assert not is_running(survivor.pid)


TEAM = '[tasks.migrate]\ncommand = "true"\nlock = "team:db"\n'


def test_a_team_lock_that_another_machine_holds(project, report, postgres):  # noqa: F811
    project.env["SINGLE_FLIGHT_POSTGRES"] = postgres.new_database()
    elsewhere = project.worktree("elsewhere")
    project.write("single-flight.toml", TEAM)
    assert report("status")["locks"] == [
        {"name": "team:db", "holders": [], "waiting": 0, "remote": "", "error": ""}
    ]
    project.hold()
    home = {"SINGLE_FLIGHT_HOME": str(project.folder / "other-cache")}
    holder = project.start(project.task("command", lock="team:db"), cwd=elsewhere, env=home)
    holder.says("read one")
    [lock] = report("status")["locks"]
    assert lock["holders"] == [] and f"pid {holder.pid} on" in lock["remote"]


@pytest.mark.parametrize("trouble", ["refuses", "is silent", "has no URL"])
def test_status_works_when_the_server_of_a_team_lock(project, report, trouble):
    project.write("single-flight.toml", TEAM)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1] if trouble == "is silent" else free_port()
        url = None if trouble == "has no URL" else f"postgresql://me:sesame@127.0.0.1:{port}/db"
        [lock] = report("status", env={"SINGLE_FLIGHT_POSTGRES": url})["locks"]
    assert "server" in lock["error"] and "sesame" not in lock["error"]
