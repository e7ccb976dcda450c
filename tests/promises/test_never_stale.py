"""Whatever can change a result is a miss that says why, and nothing else is."""

import os
import subprocess
import sys
import time
import zipfile

import pytest

from harness import need, until


def miss(project, call, change, **how):
    """Store a result, make a change, and return the reason that the next call gives."""
    project.run(call)
    assert project.run(call).how == "reused"
    change()
    caller = project.run(call, **how)
    assert caller.how == "running", caller
    return caller.err.partition("running check: ")[2].partition("\n")[0]


def hit(project, call, change, **how):
    assert project.run(call).how == "running"
    change()
    caller = project.run(call, **how)
    assert (caller.how, caller.status, project.executions) == ("reused", 0, 1), caller
    return caller


@pytest.fixture
def call(project):
    return project.task("command", reuse=True)


# Must miss.


def test_a_rename_is_a_miss(project, call):
    file = project.write("a.py", "")
    said = miss(project, call, lambda: file.rename(project.root / "b.py"))
    assert said == "a.py was removed, b.py was added"


def test_a_same_size_edit_with_its_mtime_restored_is_a_miss(project, call):
    was = (project.root / "input.txt").stat()

    def forge():
        os.utime(project.write("input.txt", "two"), ns=(was.st_atime_ns, was.st_mtime_ns))

    assert miss(project, call, forge) == "input.txt changed"


def test_a_new_file_in_an_empty_folder_is_a_miss(project, call):
    (project.root / "a/b").mkdir(parents=True)
    assert miss(project, call, lambda: project.write("a/b/c.py", "")) == "a/b/c.py was added"


@pytest.mark.parametrize("path", [".env", "generated/schema_pb2.py"])
def test_ignored_settings_and_modules_count(project, call, path):
    project.write(".gitignore", ".env\ngenerated/\n")
    project.write("a.py", "")
    project.write(path, "A=1")
    project.commit()
    assert miss(project, call, lambda: project.write(path, "A=2")) == f"{path} changed"


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_overlooks_counts(project, call, mark):
    project.git("update-index", mark, "input.txt")
    assert miss(project, call, lambda: project.write("input.txt", "two")) == "input.txt changed"


def test_a_submodule_counts(project, call):
    project.git("clone", "-q", ".", "../library")
    project.git("submodule", "-q", "add", str(project.folder / "library"), "vendor/library")
    project.commit()
    path = "vendor/library/input.txt"
    assert miss(project, call, lambda: project.write(path, "two")) == f"{path} changed"
    inner = project.root / "vendor/library"
    project.git("commit", "-qam", "two", cwd=inner)
    assert project.run(call).how == "reused"
    project.git("rm", "-q", "input.txt", cwd=inner)
    assert f"{path} was removed" in project.run(call).err


def test_a_symlinks_target_counts(project, call):
    target = project.write("../outside.cfg", "1")
    (project.root / "link.cfg").symlink_to(target)
    assert miss(project, call, lambda: target.write_text("2")) == "link.cfg changed"


def test_the_tasks_own_body_counts_whatever_its_inputs_are(project, interface):
    call = project.task(interface, reuse=True, inputs=["input.txt"])
    project.run(call)
    assert project.run(call).how == "reused"
    call = project.task(interface, project.job("another"), reuse=True, inputs=["input.txt"])
    assert project.run(call).how == "running"
    assert project.journal[-1][2] == "another"


def test_pip_install_is_a_miss(project, call):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True
    )

    def install(version):
        wheel, info = (
            project.folder / f"demo-{version}-py3-none-any.whl",
            f"demo-{version}.dist-info",
        )
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: demo\nVersion: {version}"
            )
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            archive.writestr(f"{info}/RECORD", "")
        words = ["--python=.venv", "--no-cache", "--no-index", f"--find-links={project.folder}"]
        assert project.run([need("uv"), "pip", "install", *words, f"demo=={version}"]).status == 0

    install("1.9")
    said = miss(project, call, lambda: install("1.10"))
    assert said.replace(" in .venv", "") == "demo 1.9 → 1.10"


def test_pytest_addopts_counts(project, call):
    said = miss(project, call, lambda: None, env={"PYTEST_ADDOPTS": "-k nothing"})
    assert said == "PYTEST_ADDOPTS differs"


def test_a_variable_unset_empty_and_set_are_three_calls(project, call):
    hows = [project.run(call, env={"DATABASE_URL": value}).how for value in [None, "", "x"] * 2]
    assert hows == ["running"] * 3 + ["reused"] * 3


@pytest.mark.parametrize(
    ("path", "said"), [("src/a.py", "src/a.py changed"), ("src", "src was moved")]
)
def test_what_is_moved_away_and_back_during_the_flight_is_not_stored(project, call, path, said):
    project.write("src/a.py", "")
    project.hold()
    first = project.start(call).says("read one")
    (project.root / path).rename(project.folder / "away").rename(project.root / path)
    project.release()
    assert f"not stored: {said} during the flight" in first.finish().err
    assert project.run(call).how == "running"


def test_code_that_was_loaded_before_single_flight_and_then_edited_is_not_stored(project):
    project.write("rules.py", "LIMIT = 1")
    project.write(
        "check.py",
        f"""
        import subprocess, rules
        subprocess.call({project.job()!r}, stdout=subprocess.DEVNULL)
        from single_flight import single_flight

        @single_flight(reuse=True)
        def check():
            print(rules.LIMIT)

        check()
        """,
    )
    project.hold()
    old = project.start([sys.executable, "check.py"])
    project.started()
    edited = project.write("rules.py", "LIMIT = 200").stat().st_ctime
    until(lambda: time.time() > edited + 0.5)  # Longer than the process will have been busy.
    project.release()
    assert old.finish().out == "1\n"
    assert project.run([sys.executable, "check.py"]).out == "200\n"


def test_a_new_tag_is_a_miss_for_a_build(project):
    call = project.task("command", ["sh", "-c", "git describe --tags --always >v"], outputs=["v"])
    assert miss(project, call, lambda: project.git("tag", "v1")) == "a git tag changed"
    assert (project.root / "v").read_text() == "v1\n"


def test_the_key_option_counts(project):
    state = project.write("../schema", "1")
    call = project.task("command", reuse=True, key="cat ../schema")
    assert miss(project, call, lambda: state.write_text("2")) == "key differs"
    project.hold()
    caller = project.start(call, env={"SINGLE_FLIGHT_FRESH": "1"}).says("read one")
    state.write_text("3")
    project.release()
    assert "not stored: its key changed" in caller.finish().err
    state.unlink()
    assert "key command exited 1" in project.run(call).err


def test_data_on_standard_input_is_never_shared(project):
    call = project.task("command", ["cat"], reuse=True)
    assert project.run(call).out == ""
    with open(project.write("../data", "given")) as data:
        assert project.run(call, stdin=data).out == "given"
    assert project.run(call).out == ""


def test_a_result_expires(project):
    project.run(project.task("command", reuse="7d"))
    assert "has expired" in project.run(project.task("command", reuse="0.001s")).err


def test_failures_are_replayed_only_on_request(project, call):
    project.write("input.txt", "broken")
    assert [project.run(call).how for _ in range(2)] == ["running"] * 2
    caller = project.run(project.task("command", reuse_failures=True))
    assert (caller.how, caller.status, caller.out) == ("reused", 3, "read broken\ndone\n")


@pytest.mark.parametrize("size", ["1GiB", "1KiB"], ids=["stored", "too large to store"])
def test_a_fresh_failure_ends_an_earlier_pass(project, size):
    script = "test ! -e ../down || { seq 9999; exit 1; }"
    call = project.task("command", ["sh", "-c", script], reuse=True)
    assert project.run(call).status == 0
    project.write("../down", "")
    fresh = [*call[:2], "--fresh", *call[2:]]
    assert project.run(fresh, env={"SINGLE_FLIGHT_STORE_SIZE": size}).status == 1
    assert project.run(call).status == 1


@pytest.mark.parametrize("reuse", [{}, {"reuse": True}], ids=["bare", "reuse"])
def test_a_formatter_is_never_skipped_on_a_file_that_it_would_change(project, reuse):
    call = project.task("command", [need("ruff"), "format"], **reuse)
    for _ in range(2):
        file = project.write("a.py", "x=1\n")
        assert project.run(call).how == "running"
        assert file.read_text() == "x = 1\n"
        project.run(call)


# Must hit.


def test_touch_is_a_hit(project, call):
    hit(project, call, (project.root / "input.txt").touch)


def test_a_commit_is_a_hit(project, call):
    project.write("new.py", "")
    hit(project, call, project.commit)


def test_a_checkout_away_and_back_is_a_hit(project, call):
    def away_and_back():
        project.git("checkout", "-qb", "other")
        project.git("mv", "input.txt", "moved.txt")
        project.commit()
        project.run(project.task("command", ["true"], reuse=True))
        project.git("checkout", "-q", "main")

    hit(project, call, away_and_back)


def test_another_terminal_or_agent_is_a_hit(project, call):
    names = """TERM TERM_PROGRAM TMUX_PANE SSH_TTY SHLVL OLDPWD COLUMNS VSCODE_PID ITERM_SESSION_ID
        CLAUDECODE CLAUDE_CODE_SESSION_ID CODEX_THREAD_ID CODEX_SANDBOX GEMINI_CLI CURSOR_AGENT"""
    env = dict.fromkeys(names.split(), "7") | {"PATH": f"/nowhere:{project.env['PATH']}"}
    hit(project, call, lambda: None, env=env | {"TMPDIR": str(project.controls)})


def test_what_the_task_leaves_behind_is_a_hit(project):
    project.write(".gitignore", "*.log\nlogs/\nhtmlcov/\ncoverage.xml\n")
    project.write("src/pom.xml", "")
    project.write("src/module.py", "")
    project.commit()
    script = f"""{sys.executable} -c 'import src.module'; mkdir -p logs htmlcov .pytest_cache
        for f in .coverage .coverage.1 coverage.xml run.log logs/a.txt htmlcov/a.txt .pytest_cache/a
        do echo $$ >>$f; done; "$@" """
    call = project.task("command", ["sh", "-ec", script, "sh", *project.job()], reuse=True)
    hit(project, call, lambda: None)
    assert (project.root / "src/__pycache__").is_dir()


# Worktrees.


def test_a_nox_session_with_a_virtualenv_is_a_hit_in_an_equal_worktree(project):
    project.write(
        "noxfile.py",
        f"""
        import nox
        from single_flight import single_flight

        @nox.session(venv_backend="uv")
        @single_flight(reuse=True)
        def typecheck(session):
            session.run("python", *{project.job()[1:]!r})
        """,
    )
    other = project.worktree("other")
    hit(project, ["nox", "-s", "typecheck"], lambda: None, cwd=other)


def test_paths_are_rewritten_for_an_equal_worktree(project):
    script = 'echo "$PWD/a.py:1 src$PWD/a.py $PWD-old"; pwd >&2'
    call, here = project.task("command", ["sh", "-c", script], reuse=True), project.root
    other = project.worktree("other")
    project.run(call)
    caller = project.run(call, cwd=other)
    assert caller.how == "reused"
    assert caller.out == f"{other}/a.py:1 src{here}/a.py {here}-old\n"
    assert caller.err.endswith(f"\n{other}\n")


def test_equal_worktrees_calling_at_once_cause_one_execution(project, call):
    folders = [project.root, project.worktree("second"), project.worktree("third")]
    project.hold()
    callers = [project.start(call, cwd=folder) for folder in folders]
    until(lambda: all("read one" in caller.out for caller in callers))
    project.release()
    assert [caller.finish().status for caller in callers] == [0] * 3
    assert project.executions == 1


def test_an_install_in_one_worktree_never_answers_for_another(project):
    call = project.task("command", lock=["repo:db"])
    other = project.worktree("other")
    project.hold()
    first = project.start(call).says("read one")
    second = project.start(call, cwd=other).says("waiting")
    project.release()
    assert (first.finish().how, second.finish().how) == ("running", "running")
    assert project.executions == 2


def test_a_formatter_in_one_worktree_never_answers_for_another(project):
    command = ["sh", "-c", '"$@"; echo tidy >input.txt', "sh", *project.job()]
    call, other = project.task("command", command, reuse=True), project.worktree("other")
    project.hold()
    project.start(call).says("read one")
    second = project.start(call, cwd=other).says("joined")
    project.release()
    assert second.finish().status == 0
    assert (other / "input.txt").read_text() == "tidy\n"


def test_an_empty_folder_counts(project):
    call = project.task("command", ["ls"], reuse=True)
    project.run(call)
    (project.root / "new").mkdir()
    second = project.run(call)
    assert "new\n" in second.out and "new/ was added" in second.err
