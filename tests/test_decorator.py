"""`@single_flight` on plain functions."""

import inspect
import sys
import textwrap

import pytest

from harness import REPOSITORY, TESTS
from single_flight import UsageError, single_flight
from single_flight.frontends.decorator import Keywords
from single_flight.model.options import Options


def script(project, body):
    """A program with `job()` at hand. Returns what runs it."""
    head = f"""
        import os, subprocess, sys, threading
        sys.path.append({str(TESTS)!r})
        from job import work
        from single_flight import FlightFailed, single_flight
        def job(label="job"):
            return work({str(project.controls)!r}, label)
        """
    project.write("main.py", textwrap.dedent(head) + textwrap.dedent(body))
    return [sys.executable, "main.py"]


def pair(project, call):
    """A leader and its follower, both ended."""
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    project.release()
    return [caller.finish() for caller in callers]


def test_the_signature_and_the_docstring_are_kept():
    def check(path: str, *, strict: bool = False) -> int:
        """Check it."""

    for decorated in (single_flight(check), single_flight(reuse=True)(check)):
        assert inspect.signature(decorated) == inspect.signature(check)
        assert (decorated.__name__, decorated.__doc__) == ("check", "Check it.")


def test_type_checkers_see_the_function_and_the_options(project):
    assert list(Keywords.__annotations__) == [n for n in Options._fields if n != "pass_env"]
    project.write(
        "typed.py",
        """
        from single_flight import single_flight
        @single_flight
        def bare(path: str) -> int: return 0
        @single_flight(reuse="7d", inputs=["src"])
        def full(path: str) -> int: return 0
        reveal_type(bare)
        reveal_type(full)
        single_flight(slots="many")
        """,
    )
    said = project.run(["mypy", "typed.py"], env={"MYPYPATH": str(REPOSITORY / "src")}).out
    assert said.replace("builtins.", "").count('"def (path: str) -> int"') == 2
    assert "typed.py:9: error" in said


async def coroutine():
    pass


def generator():
    yield


async def async_generator():
    yield


@pytest.mark.parametrize("function", [coroutine, generator, async_generator])
def test_what_works_after_it_returns_is_refused(function):
    with pytest.raises(UsageError, match=f"{function.__name__} is async or a generator"):
        single_flight(function)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("resue=True", "unknown option resue; did you mean reuse?"),
        ("reuse='soon'", "reuse must be a duration"),
        ("inputs=3", "inputs must be text or a list of texts"),
        ("'name'", "takes a function, not 'name'; options go by keyword"),
    ],
)
def test_a_bad_option_is_one_line_with_its_place(project, line, message):
    caller = project.run(script(project, f"@single_flight({line})\ndef check(): pass"))
    assert (caller.status, caller.err.count("\n")) == (2, 1)
    assert "main.py:8: @single_flight" in caller.err
    assert message in caller.err


def test_followers_get_a_value_that_json_carries(project):
    body = "@single_flight\ndef f(): job(); return {'n': [1, 2.5, None]}\nprint(f())"
    leader, follower = pair(project, script(project, body))
    assert follower.out == leader.out == "read one\ndone\n{'n': [1, 2.5, None]}\n"
    assert project.executions == 1


def test_followers_run_themselves_for_a_value_that_cannot_be_carried(project):
    body = "@single_flight(reuse=True)\ndef f(): job(); return [KeyError(1)]\nprint(f())"
    _, follower = pair(project, script(project, body))
    assert follower.out.endswith("[KeyError(1)]\n")
    assert "its return value holds a KeyError" in follower.err
    assert project.executions == 2


def test_the_leader_raises_the_original_and_followers_flight_failed(project):
    body = """
        @single_flight
        def f(): job(); raise KeyError("gone")
        try: f()
        except Exception as error: print(type(error).__name__, error)
        """
    leader, follower = pair(project, script(project, body))
    assert leader.out.endswith("KeyError 'gone'\n")
    assert "FlightFailed Traceback" in follower.out
    assert follower.out.endswith("KeyError: 'gone'\n")


@pytest.mark.parametrize(("code", "status"), [("0", 0), ("7", 7), ("-1", 255), ("'no good'", 1)])
def test_sys_exit_is_the_same_for_all(project, code, status):
    body = f"@single_flight\ndef f(): job(); sys.exit({code})\nf(); print('went on')"
    for caller in pair(project, script(project, body)):
        assert (caller.status, caller.out) == (status, "read one\ndone\n")
        assert ("no good" in caller.err) == (status == 1)


def test_arguments_count_as_they_are_bound(project):
    body = """
        @single_flight(reuse=True)
        def f(a, b=2): job()
        f(1); f(1, 2); f(b=2, a=1); f(True); f(1.0); f("1")
        """
    assert project.run(script(project, body)).status == 0
    assert project.executions == 4


def test_an_argument_with_no_stable_encoding_is_not_shared(project):
    body = "@single_flight(reuse=True)\ndef f(a): job()\nx = object(); f(x); f(x)"
    assert "not shared, as an argument is a object" in project.run(script(project, body)).err
    assert project.executions == 2


def test_closures_of_one_definition_are_different_tasks(project):
    body = """
        def make(word):
            @single_flight(reuse=True)
            def f(): job(); return word
            return f
        print(make("a")(), make("b")(), make("a")())
        """
    assert project.run(script(project, body)).out.endswith("a b a\n")
    assert project.executions == 2


@pytest.mark.parametrize("holder", ["{}", "argparse.Namespace()"])
def test_a_change_inside_what_it_closes_over_counts(project, holder):
    body = f"""
        import argparse
        def main(settings):
            items = getattr(settings, "__dict__", settings)
            @single_flight(reuse=True)
            def f(): return getattr(settings, "__dict__", settings)["mode"]
            for items["mode"] in sys.argv[1:]:
                print(f())
        main({holder})
        """
    call = script(project, body)
    assert [project.run([*call, *modes]).out for modes in ("ab", "b")] == ["a\nb\n", "b\n"]


def test_the_arguments_of_a_decorator_below_ours_count(project):
    body = """
        import functools
        def against(database, machinery):
            def decorate(function):
                return functools.wraps(function)(lambda: machinery and function(database))
            return decorate
        @single_flight(reuse=True)
        @against(sys.argv[1], object())
        def f(database=None): print(database)
        f()
        """
    callers = [project.run([*script(project, body), database]) for database in "aba"]
    assert [caller.out for caller in callers] == ["a\n", "b\n", "a\n"]
    assert callers[2].how == "reused"


def test_a_function_with_no_file_goes_by_its_code(project):
    code = "from single_flight import *\nprint(single_flight(reuse=True)(lambda: {})())"
    callers = [project.run([sys.executable, "-c", code.format(n)]) for n in (1, 2, 1)]
    assert [(c.out, c.how) for c in callers] == [
        ("1\n", "running"),
        ("2\n", "running"),
        ("1\n", "reused"),
    ]


def test_prints_and_subprocesses_keep_their_order(project):
    body = """
        @single_flight(reuse=True)
        def f(): print("a"); os.system("echo b"); print("c"); os.write(1, b"d\\xff")
        print("before"); f(); print("after")
        """
    call = script(project, body)
    for how in ("running", "reused"):
        caller = project.run(call)
        assert (caller.how, caller.out_bytes) == (how, b"before\na\nb\nc\nd\xffafter\n")


def test_it_gives_no_warnings(project):
    python, main = script(project, "@single_flight(reuse=True)\ndef f(): print(1)\nf(); f()")
    lines = project.run([python, "-Xdev", "-Werror", main]).err.splitlines()
    assert [line.split()[1] for line in lines] == ["running", "reused"]


def test_a_forked_child_does_not_give_the_verdict(project):
    body = """
        @single_flight(reuse=True)
        def f():
            if not os.fork(): sys.exit(0)
            os.wait(); sys.exit(9)
        f()
        """
    call = script(project, body)
    assert [project.run(call).status for _ in range(2)] == [9, 9]


def test_threads_share_one_flight(project):
    body = """
        @single_flight
        def f(): job(); return 5
        got = []
        threads = [threading.Thread(target=lambda: got.append(f())) for _ in range(4)]
        [t.start() for t in threads]; [t.join() for t in threads]
        print(got)
        """
    project.hold()
    caller = project.start(script(project, body))
    caller.says("read one\n" * 4)
    project.release()
    assert caller.finish().out.endswith("[5, 5, 5, 5]\n")
    assert project.executions == 1


def test_two_tasks_in_two_threads_store_only_their_own_output(project):
    body = """
        both = threading.Barrier(len(sys.argv) - 1)
        def speak(word):
            both.wait(); print(word); subprocess.run(["echo", word * 2]); both.wait()
        @single_flight(reuse=True)
        def a(): speak("a")
        @single_flight(reuse=True)
        def b(): speak("b")
        threads = [threading.Thread(target=globals()[name]) for name in sys.argv[1:]]
        [t.start() for t in threads]; [t.join() for t in threads]
        """
    call = script(project, body)
    assert sorted(project.run([*call, "a", "b"]).out.split()) == ["a", "aa", "b", "bb"]
    for name in "ab":
        alone = project.run([*call, name])
        assert (alone.how, alone.out) == ("reused", f"{name}\n{name * 2}\n")


def test_another_threads_unfinished_import_does_not_hang_the_keeper(project):
    body = """
        importing, flying, leader = threading.Event(), threading.Event(), os.getpid()
        LATE = "single_flight.results.housekeeping"
        def stall(event, arguments):
            if event == "exec" and arguments[0].co_filename.endswith("housekeeping.py"):
                if os.getpid() == leader: importing.set(); flying.wait()
        sys.addaudithook(stall)
        threading.Thread(target=__import__, args=[LATE]).start()
        importing.wait()
        single_flight(lambda: flying.set())()
        """
    caller = project.run(script(project, body))
    assert (caller.status, caller.how) == (0, "running")


def test_a_task_may_call_tasks_and_itself(project):
    body = """
        @single_flight(reuse=True)
        def count(n): print(n); return n and count(n - 1)
        count(2)
        """
    call = script(project, body)
    assert [project.run(call).out for _ in range(2)] == ["2\n1\n0\n"] * 2


def test_it_works_under_pytest(project):
    project.write(
        "test_it.py",
        """
        from single_flight import single_flight
        def test_it(capsys):
            runs = []
            @single_flight(reuse=True)
            def f(): runs.append(1); print("hi"); return 3
            assert (f(), f(), len(runs)) == (3, 3, 1)
            assert capsys.readouterr().out == "hi\\nhi\\n"
        """,
    )
    assert project.run(["pytest", "-q"]).status == 0
