import shlex
import sys
import textwrap

import pytest


def tasks(project, body, file="tasks.py"):
    head = f"""
        from invoke import Collection, Context, Exit, MockContext, Result, task
        from single_flight import single_flight
        JOB = {shlex.join(project.job())!r}
        """
    project.write(file, textwrap.dedent(head) + textwrap.dedent(body))


@pytest.mark.parametrize("order", [1, -1], ids=["below", "above"])
def test_either_order_keeps_the_arguments_and_the_help(project, order):
    decorators = "\n".join(
        ["@task(help={'word': 'What to say'})", "@single_flight(reuse=True)"][::order]
    )
    tasks(project, f'{decorators}\ndef say(c, word="hi"):\n  "Say it."\n  print(word); c.run(JOB)')
    assert "What to say" in project.run(["inv", "--help", "say"]).out
    calls = [[], ["--word", "hi"], ["--word", "ho"]]
    callers = [project.run(["inv", "say", *words]) for words in calls]
    assert [(c.how, c.out[:2]) for c in callers] == [
        ("running", "hi"),
        ("reused", "hi"),
        ("running", "ho"),
    ]


def test_tasks_of_one_name_in_two_collections_both_run(project):
    for name in "ab":
        tasks(
            project,
            f"@task\n@single_flight(reuse=True)\ndef lint(c): print({name!r})",
            f"{name}.py",
        )
    tasks(project, "import a, b\nns = Collection(a, b)")
    assert project.run(["inv", "a.lint", "b.lint"]).out == "a\nb\n"


@pytest.mark.parametrize("flag", ["--dry", "-w"])
def test_a_dry_or_warn_only_run_leaves_no_false_pass(project, flag):
    project.write("input.txt", "broken")
    call = project.task("invoke", reuse=True)
    assert project.run(["inv", flag, "check"]).status == 0
    assert project.run(call).status == 3


def test_a_mock_context_leaves_no_false_pass(project):
    project.write("input.txt", "broken")
    tasks(project, "@task\n@single_flight(reuse=True)\ndef check(c): c.run(JOB)")
    mocked = project.run(
        [sys.executable, "-c", "from tasks import *; check(MockContext(run=True))"]
    )
    assert (mocked.status, mocked.err) == (0, "")
    assert project.run(["inv", "check"]).status == 3


def test_the_context_counts(project):
    body = """
        @task
        @single_flight(reuse=True)
        def inner(c): c.run("echo ran")
        @task
        def outer(c):
            inner(c); inner(c)
            with c.cd("/"): inner(c)
            with c.prefix("true"): inner(c)
            c.config.colour = "red"; inner(c)
            c.config.run.env = {"A": "b"}; inner(c)
            for name in ("one", "two"):
                remote = Context(c.config); remote._set(host=name); inner(remote)
        """
    tasks(project, body)
    said = project.run(["inv", "outer"]).err
    assert (said.count("running inner"), said.count("reused inner")) == (7, 1)


def test_the_remainder_counts(project):
    tasks(project, "@task\n@single_flight(reuse=True)\ndef say(c): print(c.remainder)")
    assert [project.run(["inv", "say", "--", word]).out for word in "ab"] == ["a\n", "b\n"]


def test_pre_and_post_tasks_run_outside_the_flight(project):
    body = """
        @task
        def around(c): print("around")
        @task
        def after(c): print("after")
        @task(pre=[around], post=[after])
        @single_flight(reuse=True)
        def check(c): c.run(JOB)
        """
    tasks(project, body)
    for _ in range(2):
        assert project.run(["inv", "check"]).out == "around\nread one\ndone\nafter\n"
    assert project.executions == 1


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("c.run('echo hidden; exit 4', hide=True)", 4, "hidden"),
        ("raise Exit('gave up', 5)", 5, "gave up"),
        ("raise Exit('gave up')", 1, "gave up"),
        ("1 / 0", 1, "ZeroDivisionError"),
    ],
)
def test_a_replayed_failure_reads_as_the_original(project, line, status, text):
    tasks(project, f"@task\n@single_flight(reuse_failures=True)\ndef check(c): {line}")
    for how in ("running", "reused"):
        caller = project.run(["inv", "check"], env={"TOKEN": "a-very-secret-value"})
        assert (caller.how, caller.status) == (how, status)
        assert text in caller.err
    state = [*project.cache.rglob("*"), *(project.root / ".single-flight").rglob("*")]
    assert not any(b"a-very-secret-value" in path.read_bytes() for path in state if path.is_file())


def test_a_pty_run_is_captured_in_order(project):
    body = """
        @task
        @single_flight(reuse=True)
        def t(c): print('a'); c.run('echo b', pty=True); print('c')
        """
    tasks(project, body)
    assert [project.run(["inv", "t"]).out.split() for _ in range(2)] == [["a", "b", "c"]] * 2


def test_listing_tasks_loads_neither_the_store_nor_other_plugins(project):
    project.task("invoke")
    loaded = project.run([sys.executable, "-c", "import sys, tasks; print(*sys.modules)"]).out
    assert "single_flight_invoke" in loaded
    assert not {"single_flight.engine.perform", "single_flight_make", "psutil"} & set(
        loaded.split()
    )


def test_other_tasks_on_the_command_line_do_not_count(project):
    body = """
        import io
        SINK = io.TextIOWrapper(io.BytesIO())
        @task
        def helper(c): assert SINK
        @task
        @single_flight(reuse=True)
        def a(c): helper(c)
        """
    tasks(project, body)
    assert project.run(["inv", "helper", "a"]).how == "running"
    assert project.run(["inv", "a"]).how == "reused"


def test_a_background_command_that_another_kills_is_not_stored(project):
    body = """
        @task
        @single_flight(reuse=True)
        def victim(c): c.run("kill -9 $$", asynchronous=True, warn=True).join()
        @task
        @single_flight(reuse=True)
        def tidy(c):
            server = c.run("exec sleep 100", asynchronous=True, warn=True)
            server.runner.kill(); server.join()
        """
    tasks(project, body)
    caller = project.run(["inv", "victim", "tidy"])
    assert (caller.status, caller.err.count("not stored")) == (0, 1)
    assert "victim passed, not stored: a background command was killed" in caller.err
