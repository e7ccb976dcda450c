"""What the guard refuses and passes, judged in this process.

The commands are model-labelled. The guard was developed against them, so they are no estimate of
its accuracy on others.
"""

import random
from pathlib import Path

import pytest

from single_flight_guard import screen
from single_flight_guard.agents import Request
from single_flight_guard.command import judge

RULES = """\
[guard]
tsc = "yarn typecheck"
mypy = "nox -s typecheck"
eslint = "yarn eslint"
"pnpm install" = "single-flight run install"
"yarn install" = "single-flight run install"
"ruff format" = "make format"
"pytest --slow" = "pytest"
"pnpm test" = { reuse = true }
"npm install" = {}
"npm ci" = {}
vitest.reuse = true
"manage.py migrate" = "make migrate"

[guard."swift test"]
reuse = true
"""


def labelled():
    rows = Path(__file__).with_name("commands.txt").read_text("utf-8").splitlines()[2:]
    for row in filter(None, rows):
        if row.startswith("## "):
            label = row[3:]
        else:
            yield label, row.replace("⏎", "\n")


TABLE = list(labelled())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    home = tmp_path / "home"
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(home / ".cache/single-flight"))
    for path in ("app/.git", "app/src", "app/.single-flight/locks", "elsewhere/.git"):
        (home / path).mkdir(parents=True)
    (home / "app/.single-flight/locks/typecheck.lock").touch()
    (home / "app/single-flight.toml").write_text(RULES)
    return home / "app"


def refusal(script, folder):
    return judge(Request(script, folder)).refusal or None


def judged(script, folder):
    message = refusal(script, str(folder))
    if message is None:
        return "pass"
    return "state" if "locks or state" in message else message.split("`")[1]


def mislabelled(folder):
    return [(label, script) for label, script in TABLE if judged(script, folder) != label]


def test_every_command_gets_its_label(folder):
    assert len(TABLE) >= 150
    assert mislabelled(folder) == []


def test_the_shortcut_changes_no_answer(folder, monkeypatch):
    chance, rows = random.Random(0), [script for _, script in TABLE]
    joints = ("; ", " && ", " | ", "\n")
    scripts = rows + [chance.choice(joints).join(chance.sample(rows, 2)) for _ in range(300)]
    screened = {script: judged(script, folder) for script in scripts}
    monkeypatch.setattr(screen, "needs_parsing", lambda script, folder: True)
    assert {script: judged(script, folder) for script in scripts} == screened


@pytest.mark.parametrize(
    "name, config",
    [
        ("single-flight.toml", '\ufeff[guard]\r\ntsc = "x"\r\n'),
        ("single-flight.toml", "  [ 'guard' ]  # ours\n\t'tsc'='x'\n[tasks]\n"),
        ("single-flight.toml", 'guard.tsc = "x"'),
        ("single-flight.toml", '"guard" . "tsc" = "x"'),
        ("single-flight.toml", 'guard = {mypy = "y", tsc = "x"}'),
        ("single-flight.toml", '["gu\\u0061rd"]\n"ts\\u0063" = "x"'),
        ("single-flight.toml", '[guard]\n"\\ttsc" = "x"'),
        ("single-flight.toml", '[guard]\nmypy = """\n[y]\n"""\ntsc = "x"'),
        ("single-flight.toml", '[guard]\n"node_modules/.bin/tsc.cmd" = "x"'),
        ("pyproject.toml", '[project]\nname = "a"\n[tool.single-flight.guard]\ntsc = "x"'),
        ("pyproject.toml", '[tool]\nsingle-flight = {guard = {tsc = "x"}}'),
    ],
)
def test_any_spelling_of_a_rule_counts(folder, name, config):
    (folder / "single-flight.toml").unlink()
    (folder / name).write_bytes(config.encode())
    assert "Run `x` instead" in refusal("tsc", str(folder))


def test_rules_follow_cd_into_a_project(folder):
    assert judged("cd app/src && tsc", folder.parent) == "tsc"
    assert judged("cd ~; cd 'app' && tsc", folder.parent / "elsewhere") == "tsc"


def test_a_package_script_named_like_the_program_passes(folder):
    (folder / "package.json").write_text('{"scripts": {"tsc": "single-flight run -- tsc"}}')
    assert judged("yarn tsc", folder / "src") == "pass"
    assert judged("npx tsc", folder / "src") == "tsc"


def test_a_relative_path_inside_the_cache_folder_is_state(folder):
    assert judged("rm a", folder.parent / ".cache/single-flight/locks") == "state"
    assert judged("rm a", folder / ".single-flight") == "state"


def test_a_long_chain_is_read_to_its_end(folder):
    assert judged("ls && " * 2000 + "tsc", folder) == "tsc"
