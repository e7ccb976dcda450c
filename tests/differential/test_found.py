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
        ("test -e a.log && echo again; : >a.log", "again\n"),
        ("test -s input.txt || echo empty; : >input.txt", "empty\n"),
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


def test_a_listing_has_kinds_of_entry_and_tracked_names_of_reports(project):
    project.write("src/a", "")
    call = shell_task(project, "find src -type f | sort")
    assert project.run(call).out == "src/a\n"
    project.write("src/test-report.test.ts", "")
    project.commit()
    assert project.run(call).out == "src/a\nsrc/test-report.test.ts\n"
    (project.root / "src/a").unlink()
    (project.root / "src/a").symlink_to("../input.txt")
    assert project.run(call).out == "src/test-report.test.ts\n"


def test_reads_that_a_witness_has_vouched_for_still_see_each_change(project):
    files = [project.write(f"src/{number}", "") for number in range(60)]
    (link := project.root / "link").symlink_to("src/0")
    call = shell_task(project, "cat src/* link; cat new 2>/dev/null; true")
    project.run(call)

    def relink():
        link.unlink()
        link.symlink_to("src/7")

    for change, out in (
        (lambda: files[7].write_text("a"), "a"),
        (relink, "aa"),
        (lambda: project.write("new", "b"), "aab"),
        (lambda: project.write("src/z", "c"), "acab"),
    ):
        assert project.run(call).how == "reused"
        change()
        assert project.run(call).out == out
    assert [*project.root.glob(".single-flight/*/index/proof-*")]


def test_a_search_for_virtualenvs_keeps_no_worktree_from_sharing(project):
    call, other = shell_task(project, "test -e .git/pyvenv.cfg; true"), project.worktree("other")
    project.run(call)
    assert project.run(call, cwd=other).how == "reused"
