"""What `init` proposes for a Python project."""

import sys
import tomllib

import pytest

from harness import need

CHECK = {"reuse": True, "lock": ["worktree:deps:shared"]}
PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.15"\n'


def adopt(scratch, files):
    scratch.write(files)
    said = scratch.adopt()
    config = tomllib.loads(scratch.read("single-flight.toml"))
    tasks = config.get("tasks", {})
    commands = {name: " ".join(task["command"]) for name, task in tasks.items()}
    return said, commands, tasks, config["guard"]


def test_only_tools_that_the_project_installs_become_tasks(scratch):
    pyproject = f"""{PROJECT}optional-dependencies.test = ["pytest>=9"]
        [dependency-groups]
        dev = [{{include-group = "lint"}}]
        lint = ["Ruff"]
        database = ["alembic"]
        [tool]
        mypy.strict = true
        ruff.fix = true
        """
    files = {"pyproject.toml": pyproject, "uv.lock": "", "alembic.ini": ""}
    said, commands, tasks, rules = adopt(scratch, files | {".pre-commit-config.yaml": ""})
    assert commands.pop("pre-commit").endswith("pre-commit run --all-files")
    assert commands == {
        "test": "uv run --extra test pytest",
        "migrate": "uv run --group database alembic upgrade head",
        "lint": "uv run ruff check",
        "format": "uv run ruff format",
        "install": "uv sync --inexact",
    }
    assert [name for name, task in tasks.items() if "reuse" in task] == ["test"]
    assert (rules["pytest"], rules["uv sync"]) == (CHECK, {"lock": ["worktree:deps"]})
    assert "the project does not install it: mypy" in said


def test_a_check_is_stored_although_uv_had_to_install_first(project, scratch):
    need("uv")
    scratch.env["UV_PYTHON"] = sys.executable
    pyproject = f'{PROJECT}[dependency-groups]\ndev = ["pytest"]\n'
    adopt(scratch, {"pyproject.toml": pyproject, "test_it.py": "def test(): pass", "uv.lock": ""})
    (scratch.path / "uv.lock").unlink()
    callers = [project.run(["single-flight", "run", "test"], cwd=scratch.path) for _ in range(2)]
    assert [(each.how, each.status) for each in callers] == [("running", 0), ("reused", 0)]


@pytest.mark.parametrize("engine", ["sqlite3", "postgresql"])
def test_a_django_suite_on_a_server_takes_turns_and_is_not_reused(scratch, engine):
    settings = f'# "django.db.backends.mysql"\nENGINE = "django.db.backends.{engine}"\n'
    files = {"manage.py": "import django", "site/settings/base.py": settings, "pyproject.toml": ""}
    _, commands, _, rules = adopt(scratch, files | {"Makefile": "unit:\n\tpytest\n"})
    assert commands["migrate"].endswith("python manage.py migrate")
    assert rules["manage.py migrate"] == {"lock": ["repo:db"]}
    in_turn = {"lock": ["repo:test-db", "worktree:deps:shared"]}
    assert rules["manage.py test"] == (CHECK if engine == "sqlite3" else in_turn)
    assert ("--reuse" in scratch.read("Makefile")) == (engine == "sqlite3")


TOX_INI = """\
[tox]
envlist = py3{13-14}-{old, new}  # The matrix.
[testenv]
commands = old: {envpython} -m pytest {posargs:tests}
[testenv:docs]
commands = sphinx-build -W -b html docs docs/_build/html
[testenv:{style,release}]
commands = ./run {env:FLAGS}
"""
TOX_TOML = """\
env_list = ["py313-old", "py313-new", "py314-old", "py314-new"]
env_run_base.commands = [["pytest", {replace = "posargs", default = ["tests"], extend = true}]]
env.docs.commands = [["sphinx-build", "docs", "docs/_build/html"]]
env.style.commands = [["./run"]]
env.release.commands = [["./run"]]
"""


@pytest.mark.parametrize(
    "file, text", [("tox.ini", TOX_INI), ("tox.toml", TOX_TOML)], ids=["ini", "toml"]
)
def test_each_tox_environment_is_a_task(scratch, file, text):
    said, commands, tasks, rules = adopt(scratch, {file: text})
    matrix = ["tox-py313-old", "tox-py313-new", "tox-py314-old", "tox-py314-new"]
    assert list(tasks) == [*matrix, "tox-docs", "tox-style"]
    assert [name for name, task in tasks.items() if "reuse" in task] == matrix
    assert (commands["tox-docs"], tasks["tox-docs"]["outputs"]) == (
        "tox -e docs",
        ["docs/_build/html"],
    )
    assert (rules["tox -e style"]["name"], rules["pytest"]) == ("tox-style", CHECK)
    assert "its own effect: tox -e release" in said


def test_the_tasks_of_poe_and_just_are_run_by_their_own_runners(scratch):
    poe = """[tool.poe.tasks]
        types = {cmd = "mypy src", env = {TZ = "utc"}}
        style = "ruff format"
        check = ["types", "style"]
        [tool.mypy]
        """
    just = "tool := 'x'\ntest *args:\n  @pytest {{ args }}\n\nlint: test\n  {{tool}}\n"
    just += "check-one file:\n  pytest {{file}}\n"
    said, commands, tasks, rules = adopt(scratch, {"pyproject.toml": poe, "justfile": just})
    assert [*commands.values()] == ["poe types", "poe check", "just test", "just lint"]
    assert [name for name, task in tasks.items() if "reuse" in task] == ["types", "test"]
    assert "reuse" not in rules["just test"]  # It also matches `just test deploy`.
    assert "it needs arguments: just check-one" in said


@pytest.mark.parametrize("learns", ["0", "1"])
def test_one_init_covers_a_uv_workspace(scratch, learns):
    scratch.env["SINGLE_FLIGHT_LEARN"] = learns
    root = 'dependency-groups.dev = ["pytest"]\n'
    root += 'tool.uv.workspace = {members = ["libs/*"], exclude = ["libs/old"]}\n'
    files = {"pyproject.toml": root, "conftest.py": "", "libs/README.md": ""}
    for name, needs in {"api": '"asyncpg"', "core": "", "old": ""}.items():
        files[f"libs/{name}/pyproject.toml"] = (
            f'project = {{name = "{name}", dependencies = [{needs}]}}'
        )
        files[f"libs/{name}/tests/test_it.py"] = ""
    _, commands, tasks, rules = adopt(scratch, files)
    assert commands == {
        "api:test": "uv run --directory libs/api --all-packages pytest",
        "core:test": "uv run --directory libs/core --all-packages pytest",
        "install": "uv sync --inexact --all-packages",
    }
    assert "reuse" not in tasks["api:test"] | rules["pytest"]
    assumed = learns == "0" or sys.platform != "linux"
    assert tasks["core:test"].get("inputs") == (["libs/core", "conftest.py"] if assumed else None)


def test_tox_is_fetched_with_its_plugin_and_keeps_the_tools_that_only_it_installs(scratch):
    settings = "[tox]\nenv_list = a\n[testenv]\nrunner = uv-venv-lock-runner\n"
    settings += "commands = coverage run -m pytest\n"
    scratch.uninstall("git")
    files = {"pyproject.toml": 'dependency-groups.test = ["pytest"]', "uv.lock": ""}
    _, commands, _, _ = adopt(scratch, files | {"tox.ini": settings})
    assert commands == {"tox-a": "uvx --with tox-uv tox -e a", "install": "uv sync --inexact"}
