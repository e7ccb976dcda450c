"""Where nothing is traced, all that a task may read counts, and what is harmless does not."""

import sys

import pytest

from harness import need


@pytest.fixture(autouse=True)
def untraced(project):
    project.env["SINGLE_FLIGHT_LEARN"] = "0"
    project.write(".gitignore", "dist\ntmp\n*.db\n*.log\n.next\n")


def shell(project, script, **options):
    return project.task("command", ["sh", "-ec", script, "sh", *project.job()], **options)


def hows(project, call, count, **how):
    return [project.run(call, **how).how for _ in range(count)]


def test_source_outside_the_worktree_counts(project):
    module = project.write("../library/rules.py", "")
    on_path = project.task("command", ["true"], reuse=True), {"PYTHONPATH": str(module.parent)}
    named = project.task("command", ["true", module.parent], name="named", reuse=True), {}
    for call, env in (on_path, named):
        assert hows(project, call, 2, env=env) == ["running", "reused"]
        module.write_text(str(call))
        assert "library changed" in project.run(call, env=env).err


def test_git_counts_once_the_task_asks_it(project, interface):
    call = project.task(interface, ["git", "diff", "--cached", "--check"], reuse=True)
    project.write("a.txt", "trailing space \n")
    assert hows(project, call, 2) == ["running", "reused"]
    project.git("add", "a.txt")
    after = project.run(call)
    assert after.status != 0 and "running check: git's index changed" in after.err


def test_a_task_that_uses_other_repositories_is_a_hit_after_a_commit(project):
    call = shell(project, "cd $(mktemp -d ../XXXXXX); git init -q; git status -s", reuse=True)
    project.run(call)
    project.commit()
    assert project.run(call).how == "reused"


def test_a_reused_inner_call_makes_git_count_for_the_outer_one(project):
    inner = project.task("command", ["git", "rev-parse", "HEAD"], name="inner", reuse=True)
    outer = project.task("command", inner, reuse=True)
    project.run(inner)
    assert "reused inner" in project.run(outer).err
    project.commit()
    assert project.run(outer).out == project.git("rev-parse", "HEAD")


def test_a_follower_that_staged_a_file_is_not_given_the_flights_verdict(project):
    call = shell(project, 'git diff --cached --check; "$@"', reuse=True)
    project.write("a.txt", "trailing space \n")
    project.hold()
    leader = project.start(call).says("read one")
    project.git("add", "a.txt")
    follower = project.start(call).says("single-flight: ")
    project.release()
    assert (leader.finish().status, bool(follower.finish().status)) == (0, True)
    assert "not stored: git's index changed" in leader.err


def test_a_check_that_has_passed_is_free_in_a_hook(project):
    call = project.task("command", reuse=True)
    project.write("check.sh", " ".join(call))
    project.write(".git/hooks/pre-commit", "#!/bin/sh\nPRE_COMMIT=1 sh check.sh").chmod(0o755)
    project.run(["sh", "check.sh"])
    project.git("add", "-A")
    commit = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit"]
    assert (project.run([*commit, "-am", "work"]).how, project.executions) == ("reused", 1)


def test_last_failed_counts(project):
    project.write("test_a.py", "import os\ndef test_a(): assert not os.path.exists('../down')\n")
    pytest_ = [sys.executable, "-m", "pytest", "-p", "no:xdist"]
    call = project.task("command", [*pytest_, "--lf"], reuse=True)
    assert hows(project, call, 2) == ["running", "reused"]
    project.write("../down", "")
    assert (project.run(pytest_).status, project.run(call).status) == (1, 1)


@pytest.mark.parametrize("inputs", [{}, {"inputs": ["input.txt"]}], ids=["worktree", "inputs"])
@pytest.mark.parametrize("report", [".coverage", "coverage/lcov.info"])
def test_a_result_whose_report_is_gone_runs_again(project, report, inputs):
    script = f"mkdir -p $(dirname {report}); echo $$ >{report}"
    call, other = (
        shell(project, script, reuse=True, **inputs),
        ["single-flight", "run", "--reuse", "--", "true"],
    )
    project.run(other)
    assert hows(project, call, 2) == ["running", "reused"]
    assert project.run(other).how == "reused"
    (project.root / report).unlink()
    assert project.run(call).how == "running"
    assert (project.root / report).exists()


@pytest.mark.parametrize(
    ("script", "path"), [("cat a.log", "a.log"), ("cat .cov* # coverage report", ".coverage")]
)
def test_a_log_or_report_that_the_task_reads_counts(project, script, path):
    call = shell(project, script, reuse=True)
    for text in ("one", "two"):
        project.write(path, text)
        assert [(c.how, c.out) for c in (project.run(call), project.run(call))] == [
            ("running", text),
            ("reused", text),
        ]


def test_scratch_is_learned_in_two_flights_and_then_remembered(project):
    call = shell(project, 'mkdir -p tmp; echo $$ >tmp/pid; "$@"', reuse=True)
    assert "tmp/pid was added during the flight; git ignores tmp" in project.run(call).err
    assert hows(project, call, 2) == ["running", "reused"]
    project.write("tmp/pid", "someone else's")
    project.hold()
    callers = [project.start(call).says("read one") for _ in range(2)]
    project.write("tmp/rows.csv", "not the task's")
    project.release()
    assert [caller.finish().how for caller in callers] == ["running", "joined"]
    assert "not stored: tmp/rows.csv was added" in callers[0].err


def test_a_watchers_output_never_becomes_scratch(project):
    call = project.task("command", reuse=True)
    for text in ("a", "b", "c"):
        project.write("input.txt", text)
        project.hold()
        caller = project.start(call).says(f"read {text}")
        project.write("dist/lib.js", text)
        project.write(".next/cache/page", text)
        project.release()
        assert "not stored: dist/lib.js" in caller.finish().err and ".next" not in caller.err


@pytest.mark.parametrize("change", ["rm dev.db", "echo two >../q.sql"])
@pytest.mark.parametrize("made", ["before", "in flight"])
def test_a_migration_is_not_joined_after_a_change_to_what_it_uses(project, change, made):
    query = project.write("../q.sql", "one")
    call = shell(project, f'test -e dev.db || touch dev.db; cat {query}; "$@"')
    if made == "before":
        project.write("dev.db", "")
    project.hold()
    project.start(call).says("read one")
    project.run([need("sh"), "-c", change])
    second = project.start(call).says("cannot join")
    project.release()
    assert (second.finish().how, project.executions) == ("running", 2)
    assert (project.root / "dev.db").exists()
