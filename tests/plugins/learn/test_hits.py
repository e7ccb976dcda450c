"""With no options, a change to what a task never read is a hit."""

import re
import shutil
import sys

import pytest

from harness import REPOSITORY, need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")
RUN = ["single-flight", "run", "--reuse", "--"]


@pytest.fixture(autouse=True)
def traced(project):
    del project.env["SINGLE_FLIGHT_LEARN"]


def test_an_unread_edit_is_a_hit_but_for_a_plain_function(project, interface):
    call = project.task(interface, reuse=True)
    project.write("README.md", "one")
    project.run(call)
    project.write("README.md", "two")
    assert project.run(call).how == ("running" if interface == "function" else "reused")
    project.write("README.md", "three")
    project.write("input.txt", "two")
    again = project.run(call)
    assert "input.txt changed" in again.err and "read two" in again.out
    assert ("README" in again.err) == (interface == "function")


def test_a_tag_another_branch_and_an_earlier_state(project):
    call = project.task("command", reuse=True)
    project.run(call)
    other = project.worktree("other")
    project.git("tag", "v1")
    assert project.run(call).how == "reused"
    project.git("switch", "-qc", "docs", cwd=other)
    (other / "README.md").write_text("new")
    assert project.run(call, cwd=other).how == "reused"
    project.write("input.txt", "two")
    assert project.run(call).how == "running"
    project.write("input.txt", "one")
    assert "read one" in project.run(call).out and project.executions == 2


def test_mypy_cold_and_warm(project):
    call = [*RUN, need("mypy"), "--no-site-packages", "src"]
    project.write("src/app.py", "x: int = 1\n")
    project.write("src/other.py", "")
    project.write("README.md", "one")
    project.run(call)
    project.write("README.md", "two")
    assert project.run(call).how == "reused"
    project.write("src/other.py", "y = 1\n")
    assert project.run(call).how == "running"  # Its cache is warm, so it does not open app.py.
    project.write("src/app.py", "x: str = 1\n")
    failed = project.run(call)
    assert failed.status == 1 and "running mypy: src/app.py changed\n" in failed.err


def test_a_package_after_an_edit_in_another(project):
    for name in "ab":
        project.write(f"{name}/it.test.js", "require('node:test')('it', () => {})")
    call = [*RUN, need("node"), "--test"]
    assert project.run(call, cwd=project.root / "a").status == 0
    project.write("b/it.test.js", "throw 1")
    project.write("b/new.test.js", "throw 1")
    assert project.run(call, cwd=project.root / "a").how == "reused"


def test_a_nox_session_that_builds_its_virtualenv(project):
    project.write("noxfile.py", """
        import nox
        from single_flight import single_flight
        @nox.session(venv_backend="virtualenv", venv_params=["--no-seed"])
        @single_flight(reuse=True)
        def check(session):
            session.run("python", "-c", "print('read', open('input.txt').read())")
    """)  # fmt: skip
    project.write("README.md", "one")
    other, call = project.worktree("other"), ["nox", "-s", "check"]
    assert "read one" in project.run(call).out
    for root in (project.root, other):
        (root / "README.md").write_text("two")
        assert project.run(call, cwd=root).how == "reused", project.callers[-1]
    shutil.rmtree(project.root / ".nox")
    assert project.run(call).how == "reused", project.callers[-1]
    (other / "input.txt").write_text("two")
    again = project.run(call, cwd=other)
    assert "input.txt changed" in again.err and "read two" in again.out


def test_traced_and_untraced_callers_reuse_each_other(project):
    call, untraced = project.task("command", reuse=True), {"SINGLE_FLIGHT_LEARN": "0"}
    project.run(call)
    assert project.run(call, env=untraced).how == "reused"
    project.write("README.md", "new")
    assert "running check: README.md was added" in project.run(call, env=untraced).err
    project.write("input.txt", "two")
    project.run(call, env=untraced)
    assert project.run(call).how == "reused"


def test_the_manual_s_example(project):
    page = (REPOSITORY / "docs/guide/learned-reads.md").read_text("utf-8")
    [transcript] = re.findall(r"(?s)```console\n\$ (.*?)```", page)
    for step in re.split(r"(?m)^\$ ", transcript):
        command, _, shown = step.partition("\n")
        printed = project.run(["sh", "-c", f"exec 2>&1; {command}"]).out
        assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL)
