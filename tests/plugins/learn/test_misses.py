"""A change to anything that a task read is a miss, and the message names it."""

import json
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")


@pytest.fixture(autouse=True)
def traced(project):
    del project.env["SINGLE_FLIGHT_LEARN"]
    project.env["HOME"] = str(project.folder)
    project.write("README.md", "")


def why(project, call):
    """Why a call runs, after an edit that is never the reason."""
    project.write("README.md", str(len(project.callers)))
    caller = project.run(call)
    assert caller.how == "running", caller
    return caller.err.partition("single-flight: running check: ")[2].partition("\n")[0]


def test_each_kind_of_read(project):
    edits = {
        "local.ini": "local.ini changed",
        "../.config/tool": "~/.config/tool changed",
        "../sibling/lib.txt": "~/sibling/lib.txt changed",
        "node_modules/pad/index.js": "node_modules/pad/index.js changed",
        "stat.txt": "stat.txt changed",
    }
    for path in [*edits, "src/old.txt"]:
        project.write(path, "one")
    project.write(".gitignore", "local.ini\nnode_modules\n")
    project.write("check.sh", """
        cat local.ini ~/.config/tool ../sibling/lib.txt node_modules/pad/index.js
        test -s stat.txt; test -e absent.txt; echo src/*
    """)  # fmt: skip
    call = project.task("command", ["sh", "check.sh"], reuse=True)
    project.run(call)
    edits |= {path: f"{path} was added" for path in ("absent.txt", "src/new.txt")}
    for path, reason in edits.items():
        project.write(path, "two")
        assert why(project, call) == reason
    (project.root / "src/old.txt").unlink()
    assert why(project, call) == "src/old.txt was removed"


def test_a_tag_once_it_has_asked_git(project):
    call = project.task("make", ["git", "describe", "--tags", "--always"], reuse=True)
    project.run(call)
    project.git("tag", "v1")
    assert why(project, call) == "a git tag changed" and project.callers[-1].out == "v1\n"


@pytest.mark.parametrize(
    ("file", "host", "call"),
    [
        ("tasks.py", "invoke.task", ["invoke", "check"]),
        ("noxfile.py", "nox.session(python=False)", ["nox", "-s", "check"]),
    ],
)
def test_what_a_task_s_own_code_opens_or_asks_for(project, file, host, call):
    project.write(file, f"""
        import os, {call[0]}
        from single_flight import single_flight
        @{host}
        @single_flight(reuse=True)
        def check(c):
            print(open(os.path.expanduser("~/.config/tool")).read(), os.path.exists("flag"))
    """)  # fmt: skip
    project.write("../.config/tool", "one")
    project.run(call)
    project.write("../.config/tool", "two")
    assert why(project, call) == "~/.config/tool changed"
    project.write("flag", "")
    assert why(project, call) == "flag was added" and "two True" in project.callers[-1].out


@pytest.mark.parametrize("interface", ["command", "invoke"])
def test_a_missing_report_of_any_name(project, interface):
    call = project.task(interface, ["sh", "-c", "cat input.txt > findings.odd"], reuse=True)
    project.write("findings.odd", "old")
    project.run(call)
    assert project.run(call).how == "reused"
    (project.root / "findings.odd").unlink()
    assert why(project, call) == "findings.odd was removed"


def test_explain_and_doctor(project):
    def report(*words, **env):
        return json.loads(project.run(["single-flight", *words, "--json"], env=env).out)

    project.write("../.config/tool", "one")
    script = "cat input.txt ~/.config/tool; test -e absent; echo src/*"
    project.write("src/old.txt", "")
    project.run(project.task("command", ["sh", "-c", script], reuse=True))
    for path in ("README.md", "input.txt", "src/new.txt", "../.config/tool"):
        project.write(path, "two")
    found = report("explain", "check", "--reads")
    names = [each["name"] for each in found["differences"]]
    assert names == ["input.txt", "src/new.txt", "~/.config/tool"]
    reads = [(each["path"], each["found"]) for each in found["reads"]]
    assert reads[:3] == [("input.txt", "file"), ("src", "listing"), ("absent", "missing")]
    assert found["tracing"] == report("doctor")["tracing"] == {"learned": True, "why_not": ""}
    found = report("explain", "check", SINGLE_FLIGHT_LEARN="0")
    assert found["tracing"]["why_not"] == "learn is off" and "README.md" in found["reason"]
