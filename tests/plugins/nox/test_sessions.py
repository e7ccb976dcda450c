"""These also run on the oldest nox that we declare: see `nox -s oldest`."""

import os
import sys
import textwrap

import pytest

HERE = f"{sys.version_info.major}.{sys.version_info.minor}"


def noxfile(project, body):
    head = f"""
        import nox
        from single_flight import single_flight
        def job(session): session.run(*{project.job()!r}, external=True)
        """
    project.write("noxfile.py", textwrap.dedent(head) + textwrap.dedent(body))


def test_ten_callers_make_one_virtualenv(project):
    noxfile(project, "@nox.session\n@single_flight(reuse=True)\ndef check(session): job(session)")
    project.hold()
    callers = [project.start(["nox", "-s", "check"]) for _ in range(10)]
    for caller in callers:
        caller.says("Creating virtual environment").says("read one")
    made = (project.root / ".nox/check/pyvenv.cfg").stat()
    project.release()
    assert [caller.finish().status for caller in callers] == [0] * 10
    assert project.run(["nox", "-s", "check"]).how == "reused"
    assert (project.root / ".nox/check/pyvenv.cfg").stat().st_ctime_ns == made.st_ctime_ns
    assert project.executions == 1


@pytest.mark.parametrize("place", range(3))
def test_every_order_of_decorators_works_with_parameters(project, place):
    decorators = ["@nox.session(python=False)", "@nox.parametrize('n', [1, 2])"]
    decorators.insert(place, "@single_flight(reuse=True)")
    noxfile(project, "\n".join([*decorators, "def check(session, n): print('n is', n)"]))
    for how in ("running", "reused"):
        caller = project.run(["nox", "-s", "check"])
        assert (caller.status, caller.out) == (0, "n is 1\nn is 2\n")
        assert f"{how} check(n=1)" in caller.err
        assert f"{how} check(n=2)" in caller.err


def test_other_posargs_wait_for_the_one_virtualenv_even_under_another_name(project):
    body = """
        import os
        @nox.session(venv_backend="uv")
        @single_flight(name=os.environ["CALLED"])
        def check(session): job(session)
        """
    noxfile(project, body)
    project.hold()
    first = project.start(["nox", "--", "a"], env={"CALLED": "a"}).says("read one")
    second = project.start(["nox", "--", "b"], env={"CALLED": "b"}).says("waiting for lock")
    assert ".nox/check" in second.err
    project.release()
    assert first.finish().status == second.finish().status == 0
    assert [event for event, _, _ in project.journal] == ["start", "end"] * 2


@pytest.mark.parametrize(
    "words", [["--", "-k"], ["-r"], ["-R"], ["--error-on-external-run"], ["-db", "venv"]]
)
def test_the_command_line_counts(project, words):
    call = project.task("nox", reuse=True)
    assert [project.run(each).how for each in (call, call + words)] == ["running"] * 2


def test_an_install_only_run_is_never_stored(project):
    project.write("input.txt", "broken")
    call = project.task("nox", reuse=True)
    for _ in range(2):
        assert "not stored: it only installed" in project.run([*call, "--install-only"]).err
    assert project.run(call).status == 1


def test_a_missing_interpreter_is_never_stored(project):
    body = f"""
        @nox.session(python=['no-such-python', '{HERE}'])
        @single_flight(reuse=True)
        def t(s): job(s)
        """
    noxfile(project, body)
    call = ["nox", "--no-error-on-missing-interpreters", "--download-python=never"]
    for how in ("running", "reused"):
        # nox would start every Python on the path to look for it.
        caller = project.run(call, env={"PATH": os.path.dirname(sys.executable)})
        assert "running t-no-such-python" in caller.err
        assert "not stored: its environment was not made" in caller.err
        assert (caller.status, caller.how) == (0, how)


def test_notify_skip_and_error_are_replayed(project):
    body = """
        @nox.session(python=False)
        @single_flight(reuse=True)
        def first(session): session.notify("second", ["x"]); session.skip("not today")
        @nox.session(python=False)
        @single_flight(reuse_failures=True)
        def second(session): session.error(f"got {session.posargs}")
        """
    noxfile(project, body)
    for how in ("running", "reused"):
        caller = project.run(["nox", "-s", "first"])
        assert (caller.err.count(f"single-flight: {how}"), caller.status) == (2, 1)
        assert "skipped: not today" in caller.err
        assert "aborted: got ['x']" in caller.err


def test_prerequisites_are_checked_first_and_see_a_replayed_result(project):
    body = f"""
        import os
        @nox.session(python=False)
        def gate(session):
            if os.path.exists({str(project.controls / "shut")!r}): session.error("shut")
        @nox.session(python=False, requires=["gate"])
        @single_flight(reuse=True)
        def build(session): job(session)
        @nox.session(python=False, requires=["build"])
        def ship(session): print("shipped")
        """
    noxfile(project, body)
    for how in ("running", "reused"):
        caller = project.run(["nox", "-s", "ship"])
        assert (caller.how, caller.out.split()[-1]) == (how, "shipped")
    (project.controls / "shut").touch()
    caller = project.run(["nox", "-s", "ship"])
    assert (caller.how, caller.status, caller.out) == (None, 1, "")


def test_a_session_called_as_a_function_runs_alone(project):
    body = """
        @nox.session(python=False)
        @single_flight(reuse=True)
        def lint(session): job(session)
        @nox.session(python=False)
        @single_flight
        def every(session): lint(session); lint(session)
        """
    noxfile(project, body)
    assert project.run(["nox", "-s", "every"]).status == 0
    assert project.executions == 2


def test_an_unknown_shape_of_nox_is_a_clear_error(project):
    body = (
        "nox.sessions.SessionRunner.execute = lambda self, new: 0\n@single_flight\ndef t(s): pass"
    )
    noxfile(project, body)
    caller = project.run(["nox"])
    assert caller.status == 2
    assert caller.err.startswith("single-flight: this release of nox runs sessions in a way")


def test_parallel_sessions_are_shared(project):
    session = "@nox.session(python=False, allow_parallel=True)\n@single_flight(reuse=True)\n"
    noxfile(project, f"{session}def a(s): job(s)\n{session}def b(s): job(s)")
    assert [project.run(["nox", "-j", "2"]).status for _ in range(2)] == [0, 0]
    assert project.executions == 2


def test_parallel_nox_shares_with_plain_nox(project):
    project.write(
        "noxfile.py",
        """
        import nox
        from single_flight import single_flight

        @nox.session(python=False, allow_parallel=True)
        @single_flight(reuse=True)
        def one(session): ...

        @nox.session(python=False, allow_parallel=True)
        @single_flight(reuse=True)
        def two(session): ...
        """,
    )
    assert project.run(["nox"]).status == 0
    for caller in (
        project.run(["nox", "-j", "2"]),
        project.run(["nox"], env={"NOX_PARALLEL": "2"}),
    ):
        assert (caller.status, (caller.out + caller.err).count("reused ")) == (0, 2), caller


def test_globals_and_parameters_count_but_other_sessions_do_not(project):
    body = """
        import os
        WORD, NUMBER = os.environ.pop("GIVEN")
        @nox.session(python=False)
        def other(session): ...
        @nox.session(python=False)
        @nox.parametrize("n", [nox.param(NUMBER, id="only")])
        @single_flight(reuse=True)
        def a(session, n): print(WORD, n)
        """
    noxfile(project, body)
    calls = [("x1", ["other"]), ("x1", []), ("y1", []), ("x2", [])]
    callers = [project.run(["nox", "-s", "a", *more], env={"GIVEN": g}) for g, more in calls]
    assert [caller.out for caller in callers] == ["x 1\n", "x 1\n", "y 1\n", "x 2\n"]
    assert callers[1].how == "reused"
