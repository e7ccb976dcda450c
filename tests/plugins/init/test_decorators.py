"""`init` adds the decorator to noxfile.py and tasks.py, and the dependency beside their host."""

import json
import sys
import tomllib
from importlib import metadata

import pytest

TASKS = """\
from invoke import task  # Ours.


@task
def migrate(c):
    c.run("python manage.py migrate")


@task(
    pre=[migrate],
)
# The comment stays.
def unit_tests(c):
    c.run("pytest --version")


@task
def deploy(c):
    c.run("echo shipped")
"""
NOXFILE = """\
# /// script
# dependencies = [
#   'nox>=2025',
# ]
# ///
import nox


@nox.session
def tests(session):
    session.run('pytest')
"""
REQUIREMENT = "single-flight @ git+https://example.com/sf.git ; python_version >= '3.15'"


def installed_from(scratch, origin):
    """Put a record of our own install before the real one."""
    record = scratch.base / "site/single_flight-0.dist-info"
    real = metadata.distribution("single-flight")
    record.mkdir(parents=True)
    for name in ("METADATA", "entry_points.txt"):
        (record / name).write_text(real.read_text(name), "utf-8")
    (record / "direct_url.json").write_text(json.dumps(origin))
    scratch.env["PYTHONPATH"] = str(record.parent)


@pytest.fixture
def from_git(scratch):
    installed_from(scratch, {"url": "https://me:secret@example.com/sf.git", "vcs_info": {}})


def test_lines_are_only_added_and_the_tasks_run_without_us(scratch, from_git):
    groups = '[dependency-groups]\n# "invoke" runs them.\ndev = ["ruff", "invoke>=3"]\n'
    scratch.write({"tasks.py": TASKS, "pyproject.toml": groups, "uv.lock": ""})
    said = scratch.adopt()
    rows = scratch.read("tasks.py").splitlines(keepends=True)
    assert "".join(row for row in rows[:1] + rows[6:] if "@single_flight" not in row) == TASKS
    assert [row.strip() for row in rows if "@single_flight" in row] == [
        '@single_flight(lock=["repo:db"])',
        '@single_flight(reuse=True, lock=["worktree:deps:shared"])',
    ]
    assert "its own effect: invoke deploy" in said
    added = groups.replace('"invoke>', f'"{REQUIREMENT}", "invoke>')
    assert (scratch.read("pyproject.toml"), "Run `uv lock`" in said) == (added, True)
    assert "nothing to change" in scratch.init("--yes").stderr

    scratch.write({"manage.py": "print('migrated')"})
    teammate = (
        "import sys, invoke.main; sys.modules['single_flight'] = None; invoke.main.program.run()"
    )
    done = scratch.run(sys.executable, "-c", teammate, "migrate")
    assert (done.returncode, done.stdout, done.stderr) == (0, "migrated\n", "")


def test_a_script_mode_noxfile_lists_us_itself(scratch, from_git):
    scratch.write({"noxfile.py": "\ufeff" + NOXFILE.replace("\n", "\r\n")})
    scratch.adopt()
    text = scratch.read("noxfile.py")
    assert text.startswith("\ufeff# /// script") and "\n" not in text.replace("\r\n", "")
    block = "\n".join(row[2:] for row in text.splitlines()[1:5])
    assert tomllib.loads(block)["dependencies"] == [REQUIREMENT, "nox>=2025"]
    assert "@nox.session\r\n@single_flight(reuse=True)\r\ndef tests" in text


def test_a_clone_that_only_this_machine_has_is_no_dependency(scratch):
    installed_from(scratch, {"url": scratch.path.as_uri(), "dir_info": {}})
    scratch.write({"noxfile.py": NOXFILE})
    assert "no git URL that a teammate could fetch" in scratch.adopt()
    assert "git+" not in scratch.read("noxfile.py")
    assert "run --name=tests -- uvx nox -s tests" in scratch.hook("uvx nox -s tests").stderr
