"""`with lock("db"):`"""

import re
import sys

import pytest

from harness import REPOSITORY, is_running
from locks.calls import all_pass, block, job, most_at_once, running, starts, waiting


def script(project, text):
    return [sys.executable, project.write("script.py", text)]


def test_only_the_block_of_a_task_is_serialised(project):
    call = script(
        project,
        f"""
        import subprocess
        from single_flight import lock, single_flight

        @single_flight
        def deploy():
            subprocess.call({project.job("before")!r})
            with lock("db"):
                subprocess.call({project.job("inside")!r})
            subprocess.call({project.job("after")!r})

        deploy()
        """,
    )
    running(project, "holder", lock="db")
    project.hold("inside")
    project.hold("after")
    task = project.start(call).says("waiting for lock db, held by holder")
    assert starts(project) == ["holder", "before"]
    project.release("holder")
    project.started(3)
    other = waiting(project, "other", lock="db")
    assert f"held by deploy (pid {task.pid}" in other.err
    project.release("inside")
    all_pass([other])
    project.release("after")
    all_pass([task])


def test_threads_and_processes_lose_no_update(project):
    counter = project.write("counter", "0")
    call = script(
        project,
        """
        import pathlib, time
        from concurrent.futures import ThreadPoolExecutor
        from single_flight import lock

        def add(_):
            with lock("counter"):
                count = int(pathlib.Path("counter").read_text())
                time.sleep(0)
                pathlib.Path("counter").write_text(str(count + 1))

        list(ThreadPoolExecutor(4).map(add, range(40)))
        """,
    )
    all_pass([project.start(call) for _ in range(3)])
    assert counter.read_text() == "120"


def test_an_exception_passes_through_and_frees_the_lock(project):
    call = script(
        project,
        f"""
        import subprocess, sys
        from single_flight import lock

        try:
            with lock(["db", "other"]):
                raise KeyError
        except KeyError:
            subprocess.call({project.job()!r})
        """,
    )
    project.hold("job")
    project.start(call).says("read one")
    all_pass([project.run(job(project, "next", lock="db", wait=0))])


def test_past_its_wait_a_block_does_not_run(project):
    running(project, "holder", lock="db")
    text = "from single_flight import lock\nwith lock('db', wait='0.1s'): print('ran')"
    caller = project.run(script(project, text))
    assert (caller.status, caller.out) == (75, "")
    assert "safe to retry" in caller.err
    assert "Traceback" not in caller.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("", "needs a name"), ("7", "must be text"), ("'db', wait='soon'", "must be a duration")],
)
def test_bad_arguments_are_named(project, arguments, message):
    caller = project.run(
        script(project, f"from single_flight import lock\nwith lock({arguments}): 0")
    )
    assert caller.status == 2
    assert message in caller.err


def test_the_children_of_a_killed_holder_are_gone_before_the_next_starts(project):
    project.hold("child")
    holder = project.start(block(project.job("child"), "db"))
    child = project.started()
    project.hold("next")
    following = waiting(project, "next", lock="db")
    holder.process.kill()
    following.says("read one")
    assert not is_running(child)


def test_a_subprocess_has_the_locks_of_its_own_thread_only(project):
    call = script(
        project,
        f"""
        import subprocess, threading
        from single_flight import lock

        held, over = threading.Event(), threading.Event()

        def hold():
            with lock("a"):
                held.set()
                over.wait()

        threading.Thread(target=hold).start()
        held.wait()
        print("outside", subprocess.call({job(project, "outside", lock="a", wait=0)!r}))
        with lock("b"):
            print("inside", subprocess.call({job(project, "inside", lock="b", wait=0)!r}))
        over.set()
        """,
    )
    out = project.run(call).out
    assert "outside 75" in out
    assert "inside 0" in out
    assert most_at_once(project) == 1


def test_a_waiter_is_told_how_long_a_block_usually_takes(project):
    call = block(project.job(), "db")
    all_pass([project.run(call)])
    project.hold("job")
    project.start(call).says("read one")
    assert ", usually " in waiting(project, "other", lock="db").err


def test_a_coroutine_that_would_block_the_holders_thread_fails_at_once(project):
    call = script(
        project,
        """
        import asyncio
        from single_flight import lock

        async def use():
            with lock("db"):
                await asyncio.sleep(0)

        async def main():
            await asyncio.gather(use(), use())

        asyncio.run(main())
        """,
    )
    caller = project.run(call)
    assert caller.status == 2
    assert "another coroutine" in caller.err


def test_the_example_in_the_manual_waits_only_at_its_block(project):
    page = (REPOSITORY / "docs/guide/locks.md").read_text("utf-8")
    [example] = re.findall(r"(?s)```python\n(.*?)```", page)
    running(project, "migrate", lock="repo:db")
    caller = project.start([sys.executable, "-u", project.write("seed.py", example)])
    caller.says("waiting for lock repo:db").says("preparing")
    assert "loading" not in caller.out
    project.release("migrate")
    assert caller.finish().out == "preparing rows\nloading them\n"
