"""Kinds of task for which a record is easily misread, with a stale answer as the result."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")


@pytest.fixture(autouse=True)
def learning(project):
    del project.env["SINGLE_FLIGHT_LEARN"]


def shell_task(project, script):
    return project.task("command", ["sh", "-c", script], reuse=True)


@pytest.mark.parametrize(
    ("script", "second"),
    [
        ("test -e stamp && echo again; : >stamp", "again\n"),
        ("echo *; : >made", "input.txt made\n"),
        ("echo x >>tally.log; cat tally.log", "x\nx\n"),
        ("rm input.txt 2>/dev/null || echo gone", "gone\n"),
    ],
)
def test_a_task_that_changes_what_it_found_runs_again(project, script, second):
    project.write(".gitignore", "*.log")
    call = shell_task(project, script)
    assert project.run(call).out != second
    assert project.run(call).out == second


def test_an_invoke_task_that_rewrites_what_it_read_runs_again(project):
    project.write(
        "tasks.py",
        """
        from pathlib import Path
        from invoke import task
        from single_flight import single_flight

        @task
        @single_flight(reuse=True)
        def grow(c):
            print(text := Path("input.txt").read_text())
            Path("input.txt").write_text(text + "!")
        """,
    )
    assert [project.run(["invoke", "grow"]).out for _ in range(2)] == ["one\n", "one!\n"]


def test_a_log_or_a_file_of_git_counts_once_it_is_looked_for(project):
    project.write(".gitignore", "*.log")
    log = project.write("build.log", "")
    script = "for f in build.log .git/MERGE_HEAD .git/rebase-merge; do test -e $f && echo $f; done"
    call = shell_task(project, script + "; cat .git/COMMIT_EDITMSG")
    assert project.run(call).out == "build.log\nwork\n"
    log.unlink()
    assert project.run(call).out == "work\n"
    project.write(".git/COMMIT_EDITMSG", "more\n")
    assert project.run(call).out == "more\n"
    project.write(".git/MERGE_HEAD", "0")
    assert project.run(call).out == ".git/MERGE_HEAD\nmore\n"
    project.write(".git/rebase-merge/onto", "0")
    assert ".git/rebase-merge" in project.run(call).out


def test_asking_git_is_no_gap(project):
    call = shell_task(project, "git log -1 --format=%s")
    project.run(call)
    project.write("input.txt", "two")
    assert project.run(call).how == "reused"
    project.git("commit", "-qam", "more")
    assert project.run(call).out == "more\n"
