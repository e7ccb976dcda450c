"""What a tracer learns of a function's process, and what a flight leaves patched."""

import json
import subprocess
import sys
import types

import pytest

from single_flight.flights.inprocess.patching import patched

TRACER = """
    import json, os
    from single_flight import api

    class Tracer:
        descriptors = ()
        def has_disturbed(self):
            return False

        def enter(self):
            with open(os.environ["NOTES"] + ".entered", "a") as file:
                print(os.getpid(), file=file)
            raise RuntimeError
        def note(self, accesses):
            with open(os.environ["NOTES"], "w") as file:
                json.dump(accesses, file)
        def finish(self):
            return api.Trace(gaps=["a stub"])
        def close(self):
            pass

    @api.hookimpl(tryfirst=True)
    def single_flight_tracer():
        return Tracer()
"""
TASKS = """
    import asyncio, multiprocessing, os, socket, sqlite3, subprocess, sys
    from concurrent.futures import ThreadPoolExecutor
    from invoke import task
    from single_flight import lock, single_flight

    open("early.txt").close()
    open(os.environ["NOTES"] + ".early", "w").close()
    older = ThreadPoolExecutor(1)
    older.submit(int).result()

    @single_flight
    def inner():
        pass

    @task
    @single_flight(reuse=True)
    def check(c):
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="the audit hook needs /proc")


def traced(project, body):
    """Run a task under a stub tracer. Returns its output, its accesses and who entered."""
    site, notes = project.folder / "site", project.controls / "notes"
    project.write(site / "stub_tracer.py", TRACER)
    project.write(site / "stub-1.dist-info/METADATA", "Name: stub\nVersion: 1\n")
    project.write(site / "stub-1.dist-info/entry_points.txt", "[single_flight]\nx = stub_tracer\n")
    project.write("early.txt", "")
    project.write("tasks.py", TASKS + body)
    entered = notes.with_suffix(".entered")
    entered.touch()
    project.env.pop("SINGLE_FLIGHT_LEARN", None)
    caller = project.run(["invoke", "check"], env={"PYTHONPATH": str(site), "NOTES": str(notes)})
    assert caller.status == 0, caller
    accesses = [
        (kind, path.removeprefix(f"{project.root}/"), existed)
        for kind, path, _, existed in json.loads(notes.read_text())
        if "__pycache__" not in path
    ]
    return caller.out, accesses, entered.read_text().split()


@linux
def test_each_process_that_a_task_starts_enters_the_tracer_once(project):
    body = """
        show = ["sh", "-c", "echo $$"]
        subprocess.run(show, preexec_fn=lambda: os.write(2, b"mine"), stderr=subprocess.PIPE)
        ThreadPoolExecutor().submit(subprocess.run, show).result()
        async def start():
            await (await asyncio.create_subprocess_exec(*show)).wait()
        asyncio.run(start())
        c.run("echo $$", pty=True)
        child = multiprocessing.get_context("fork").Process(target=subprocess.run, args=["true"])
        child.start()
        child.join()
        print(child.pid)
    """
    out, accesses, entered = traced(project, body)
    assert len(entered) == 5
    assert entered == out.split()
    assert not [each for each in accesses if each[0] == "gap"]


@linux
def test_what_the_host_does_itself_is_noted(project):
    project.write("data/old.txt", "")
    body = """
        open("input.txt", "r+").close()
        with lock("db"):
            open("log.txt", "a").close()
        folder = os.open("data", os.O_RDONLY)
        os.listdir(folder)
        os.close(os.open("old.txt", os.O_RDONLY, dir_fd=folder))
        os.rename("old.txt", "new.txt", src_dir_fd=folder)
        os.mkdir("made", dir_fd=folder)
        sqlite3.connect("a.db").close()
    """
    _, accesses, entered = traced(project, body)
    assert [each[1:] for each in accesses if each[0] == "write"] == [
        ("input.txt", True),
        ("log.txt", False),
        ("data/old.txt", True),
        ("new.txt", False),
        ("data/made", False),
        ("a.db", False),
    ]
    reads = {path for kind, path, _ in accesses if kind == "read"}
    assert reads >= {"early.txt", "input.txt", "data/old.txt", "a.db", "tasks.py", json.__file__}
    assert ("list", "data", True) in accesses
    ours = (".git", str(project.cache))
    assert not [each for each in accesses if each[0] == "gap" or each[1].startswith(ours)]
    assert not entered


@linux
def test_what_cannot_be_followed_is_a_gap(project):
    body = """
        os.system("true")
        os.waitpid(os.posix_spawnp("true", ["true"], {}), 0)
        multiprocessing.get_context("spawn").Lock()
        older.submit(subprocess.run, "true").result()
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()
        inner()
        for number in range(50_000):
            sys.audit("open", f"/absent/{number}", "r", 0)
    """
    _, accesses, entered = traced(project, body)
    gaps = [path for kind, path, _ in accesses if kind == "gap"]
    causes = ["system", "posix_spawn", "multiprocessing", "thread", "server", "inside it", "50,000"]
    assert all(cause in gap for cause, gap in zip(causes, gaps, strict=True)), gaps
    assert not entered


def test_nothing_stays_patched(project):
    script = """
        import subprocess, sys, threading
        import invoke
        from single_flight import lock, single_flight

        def look():
            owners = (sys, subprocess.Popen, threading.Thread, invoke.Runner, invoke.Local)
            return [dict(vars(owner)) for owner in owners], id(sys.argv)

        both = threading.Barrier(2)
        def work(c):
            both.wait()

        before = look()
        tasks = [single_flight(name=name, reuse=True)(work) for name in "ab"]
        threads = [threading.Thread(target=each, args=[invoke.Context()]) for each in tasks]
        with lock("db"):
            assert look() != before
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert look() == before
    """
    project.write("script.py", script)
    caller = project.run([sys.executable, "script.py"])
    assert (caller.status, "Traceback" in caller.err) == (0, False), caller


def test_a_patch_on_top_of_ours_is_kept():
    def wrap(original):
        return lambda: original()

    owner = type("Owner", (), {"run": subprocess.run})
    with patched(owner, "run", wrap) as ours:
        theirs = owner.run = types.SimpleNamespace(**vars(ours))
    assert owner.run is theirs
    owner.run = ours
    with patched(owner, "run", wrap):
        pass
    assert owner.run is subprocess.run


def test_a_value_that_is_replaced_during_a_flight_is_patched_for_the_next():
    class Watched(list):
        pass

    owner = type("Owner", (), {"argv": ["outer"]})
    with patched(owner, "argv", Watched):
        owner.argv = ["inner"]
        with patched(owner, "argv", Watched):
            assert (type(owner.argv), owner.argv) == (Watched, ["inner"])
        assert type(owner.argv) is list
