"""Tasks with a `port`."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import urllib.request

import pytest

from harness import until
from locks.calls import all_pass, job, run, then
from postgres import free_port
from single_flight import api
from single_flight.flights.servers import answers, on_own_port


@pytest.fixture
def port():
    return free_port()


def server(project, port):
    """The job, and then a web server."""
    serve = [sys.executable, "-u", "-m", "http.server", "--bind=127.0.0.1", str(port)]
    return then(project.job(), serve)


def served(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/input.txt") as response:
        return response.read().decode()


def test_a_server_starts_once_and_others_get_its_address_when_it_answers(project, interface, port):
    call = project.task(interface, server(project, port), name="dev", port=port)
    project.hold()
    callers = [project.start(call) for _ in range(4)]
    project.started()
    leader = until(lambda: next((c for c in callers if c.how == "running"), None))
    callers.remove(leader)
    for caller in callers:
        caller.says(f"waiting for dev to answer on port {port}")
    project.release()
    all_pass(callers)
    project.write("input.txt", "edited")
    callers.append(project.run(call))
    assert all(f"http://localhost:{port}" in caller.err for caller in callers)
    assert (served(port), callers[-1].status, project.executions) == ("edited", 0, 1)

    os.killpg(leader.pid, signal.SIGKILL)
    until(lambda: not answers(port))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("interface", ["command", "function"])
def test_the_port_is_free_when_the_caller_has_gone(project, interface, port, number):
    leader = project.start(project.task(interface, server(project, port), port=port))
    leader.says("Serving")
    leader.process.send_signal(number)
    until(lambda: not project.processes())
    assert not answers(port)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_restart_waits_for_the_old_server_to_stop(project, port, elsewhere):
    folder = project.worktree("two") if elsewhere else project.root
    call = run("dev", server(project, port), port=port)
    old = project.start(call).says("Serving")
    all_pass([project.run(call)])
    keeper = next(p for p in project.processes() if p.pid == os.getsid(p.pid) != old.pid)
    keeper.suspend()
    old.process.kill()
    old.finish()
    new = project.start(call, cwd=folder).says("waiting for")
    keeper.resume()
    new.says("Serving")
    assert (served(port), project.executions) == ("one", 2)


def test_another_worktree_on_the_port_is_named_even_before_it_listens(project, port):
    call = run("dev", server(project, port), port=port)
    folders = [project.worktree(f"tree{number}") for number in range(4)]
    project.hold()
    callers = {project.start(call, cwd=folder): folder for folder in folders}
    until(lambda: sum(caller.process.poll() is not None for caller in callers) == 3)
    [winner] = [caller for caller in callers if caller.status is None]
    for loser in callers.keys() - {winner}:
        assert loser.status == 126
        assert f"port {port} is held by dev (pid {winner.pid} in {callers[winner]})" in loser.err


def test_another_program_on_the_port_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        caller = project.run(job(project, "dev", port=listener.getsockname()[1]))
    assert (caller.status, project.executions) == (126, 0)
    assert f"(pid {os.getpid()} in " in caller.err


def test_a_server_of_the_same_name_on_another_port_is_not_taken_for_ours(project, port):
    project.start(run("dev", server(project, port), port=port)).says("Serving")
    caller = project.run(job(project, "dev", port=free_port()))
    assert caller.status == 126
    assert f"already runs on port {port}" in caller.err


def test_when_a_server_fails_to_start_the_next_caller_tries(project, port):
    call = run("dev", server(project, port), port=port)
    project.write("input.txt", "broken")
    project.hold()
    first = project.start(call).says("read broken")
    second = project.start(call).says("to answer on port")
    assert project.run(run("dev", ["true"], port=port, wait=0)).status == 75
    project.write("input.txt", "mended")
    project.release()
    assert first.finish().status == 3
    second.says("Serving")


def test_a_server_takes_no_part_in_admission(project, port):
    project.env["SINGLE_FLIGHT_MEMORY"] = "1MB"
    project.start(run("dev", server(project, port), port=port)).says("Serving")
    all_pass([project.run(job(project, "check", wait=0))])


def test_a_server_is_found_after_its_worktree_has_been_cleaned(project, port):
    call = run("dev", server(project, port), port=port)
    project.start(call).says("Serving")
    all_pass([project.run(call)])
    subprocess.run(["git", "clean", "-fdxq"], cwd=project.root)  # The keeper races with it.
    assert "already up" in project.run(call).err
    assert project.executions == 1


def test_each_worktree_has_the_port_that_its_command_asks_for(project, port):
    other = free_port()
    serve = f'exec {shlex.quote(sys.executable)} -um http.server --bind=127.0.0.1 "$2"'
    script = project.folder / "serve"
    script.write_text(f"while [ $# -gt 2 ]; do shift; done; {serve}")
    call = run("dev", ["sh", str(script), "--port", str(port)], port=port)
    folder = project.worktree("two")
    project.start(call).says("Serving")
    project.start([*call, "--port", str(other)], cwd=folder).says("Serving")
    assert f"localhost:{other}" in project.run([*call, "--port", str(other)], cwd=folder).err


@pytest.mark.parametrize(
    "argv, expected",
    [
        (["next", "dev", "-p", "3000", "-p", "4001"], 4001),
        (["sh", "-c", 'gen && vite "$@"', "sh", "--port=4001"], 4001),
        (["sh", "-c", "web --port 3000 & api --port 4001"], 3000),
        (["concurrently", "web", "api --port 4001"], 3000),
        (["docker", "run", "-p", "4001", "web"], 3000),
    ],
)
def test_only_the_servers_own_flag_moves_its_port(argv, expected):
    call = api.Call.of(api.Task("dev", api.Options(port=3000), "."), api.Command(argv), argv)
    assert on_own_port(call, argv).options.port == expected
