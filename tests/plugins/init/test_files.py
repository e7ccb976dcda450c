"""How `init` treats the files that are already there."""

import json
import subprocess
import sys
import tomllib

import pytest

PACKAGE = {"scripts": {"typecheck": "tsc --noEmit"}}
EVERYTHING = {
    "package.json": PACKAGE,
    "tsconfig.json": '{\n  // strict\n  "compilerOptions": {"strict": true,},\n}\n',
    "pyproject.toml": '# ours\n[project]\nname = "a"\n\n[tool.single-flight]\n\n[tool.mypy]\n',
    "uv.lock": "",
    "noxfile.py": 'import nox\n\n@nox.session\ndef tests(session):\n    session.run("pytest")\n',
    "Makefile": "# Tasks\n\nlint: ## Lint it\n\tpylint a\n",
    "AGENTS.md": "# Règles\n\nBe brief.\n",
    ".gitignore": "dist\n",
    ".claude/settings.json": {"permissions": {"allow": ["Bash(ls:*)"]}},
}
ALL_AGENTS = "claude codex gemini cursor copilot opencode antigravity"


def test_it_shows_the_diff_and_writes_only_after_a_yes(scratch):
    scratch.write({"package.json": PACKAGE})
    before = scratch.files()
    for words, answer, status in ((["--dry-run", "--yes"], "y\n", 0), ([], "n\n", 1), ([], "", 1)):
        done = scratch.init(*words, given=answer)
        assert '-    "typecheck": "tsc --noEmit"' in done.stdout
        assert (done.returncode, scratch.files()) == (status, before)
    assert scratch.init(given="y\n").returncode == 0
    assert "single-flight" in scratch.read("package.json")


def test_a_second_run_changes_nothing(scratch):
    scratch.write(EVERYTHING)
    scratch.adopt(*(f"--agent={name}" for name in ALL_AGENTS.split()))
    before = scratch.files()
    done = scratch.init("--yes")
    assert (done.stderr, scratch.files()) == ("single-flight: nothing to change\n", before)


def test_windows_files_get_the_same_edits_and_stay_windows_files(scratch):
    scratch.write(EVERYTHING)
    before = {name: scratch.read(name) for name in EVERYTHING}
    scratch.adopt()
    after = {name: scratch.read(name) for name in EVERYTHING}

    def saved(files):
        return {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}

    scratch.write(saved(before))
    scratch.adopt()
    assert {name: scratch.read(name) for name in EVERYTHING} == saved(after)


def test_settings_keep_their_comments_layout_and_other_hooks(scratch):
    start = '{\n\t// mine\n\t"url": "a://b", "big": 1.10,\n\t"hooks": {\n\t\t"BeforeTool": [\n'
    start += '\t\t\t{"matcher": "é", "hooks": []}'
    end = "\n\t\t]\n\t} /* end */\n}"
    scratch.write({".gemini/settings.json": f"{start} // last{end}"})
    scratch.adopt()
    text = scratch.read(".gemini/settings.json")
    assert text.startswith(f"{start}, // last\n")
    assert text.endswith(end)
    added = json.loads(text.removeprefix(f"{start}, // last").removesuffix(end))
    assert added["matcher"] == "run_shell_command"


@pytest.mark.parametrize(
    "name, config",
    [
        ("single-flight.toml", '# mine\n[guard]\ntsc = "mine"  # why\n'),
        ("single-flight.toml", 'guard = { tsc = "mine" }  # why\n'),
        (
            "pyproject.toml",
            '[tool.single-flight.guard]\ntsc = "mine"  # why\n\n[tool.ruff]\na = 1\n',
        ),
        (
            "pyproject.toml",
            '[tool.single-flight]\nguard.tsc = "mine"  # why\n[project]\n[tool.a]\n',
        ),
    ],
)
def test_the_users_config_wins_and_keeps_its_comments(scratch, name, config):
    scratch.write({"package.json": PACKAGE, name: config})
    scratch.adopt()
    assert "# why" in scratch.read(name)
    assert "`mine`" in scratch.hook("tsc").stderr
    assert "--lock=worktree:deps -- npm i`" in scratch.hook("npm i").stderr
    assert (scratch.path / "single-flight.toml").exists() == (name == "single-flight.toml")


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("package.json", '{"scripts": {', "not valid JSON"),
        ("package.json", '{"scripts": []}', "scripts must be an object"),
        ("package.json", "{}".encode("utf-16"), "not UTF-8"),
        ("tsconfig.json", "[]", "must hold an object"),
        (".claude/settings.json", '{"a": 1,}', "not valid JSON"),
        (".claude/settings.json", '{"hooks": {"PreToolUse": {}}}', "PreToolUse must be a list"),
        (".claude/settings.json/a", "", "cannot read"),
        ("pyproject.toml", "[project", "not valid TOML"),
        ("single-flight.toml", "gaurd = {}", "did you mean guard"),
        ("noxfile.py", "import nox\ndef (", "not valid Python"),
        ("AGENTS.md", "é".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_file_that_it_cannot_parse_stops_everything(scratch, name, content, cause):
    scratch.write({"package.json": {}, name: content})
    before = scratch.files()
    done = scratch.init("--yes")
    assert (done.returncode, done.stdout, scratch.files()) == (2, "", before)
    [line] = done.stderr.splitlines()
    assert name.removesuffix("/a") in line
    assert cause in line


def test_an_edit_made_while_it_asks_is_not_lost(scratch):
    scratch.write({"package.json": PACKAGE})
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [sys.executable, "-m", "single_flight", "init"]
    with subprocess.Popen(argv, cwd=scratch.path, env=scratch.env, **pipes) as init:
        init.stdout.readline()
        scratch.write({"package.json": {"name": "edited"}})
        before = scratch.files()
        _, errors = init.communicate(b"y\n")
    assert b"package.json: changed since" in errors
    assert (init.returncode, scratch.files()) == (2, before)


def test_links_and_modes_survive(scratch):
    scratch.write({"CLAUDE.md": "Be brief."})
    (scratch.path / "CLAUDE.md").chmod(0o600)
    (scratch.path / "AGENTS.md").symlink_to("CLAUDE.md")
    scratch.adopt()
    assert (scratch.path / "AGENTS.md").is_symlink()
    assert scratch.read("CLAUDE.md").startswith("Be brief.\n\n## Shared commands")
    assert (scratch.path / "CLAUDE.md").stat().st_mode & 0o777 == 0o600


def test_a_link_out_of_the_project_is_not_written_through(scratch):
    (scratch.base / "profile").write_text("mine\n")
    (scratch.path / "AGENTS.md").symlink_to(scratch.base / "profile")
    before = scratch.files()
    done = scratch.init("--yes")
    assert (done.returncode, scratch.files()) == (2, before)
    assert "AGENTS.md: a link leads out of the project" in done.stderr


def test_a_project_in_a_subfolder_has_its_hooks_at_the_root(scratch):
    scratch.write({"web/package.json": PACKAGE})
    assert scratch.init("--yes", folder="web").returncode == 0
    assert "tsc" in tomllib.loads(scratch.read("web/single-flight.toml"))["guard"]
    assert scratch.read(".gitignore") == ".single-flight/\n"
    assert scratch.hook("cd web && npx tsc").returncode == 2


def test_the_home_folder_is_no_project(scratch):
    scratch.env["HOME"] = scratch.env["USERPROFILE"] = str(scratch.path)
    done = scratch.init("--yes")
    assert (done.returncode, scratch.files()) == (2, {})
    assert "home folder" in done.stderr


@pytest.mark.parametrize("words", [["--agent", "cursr"], ["--agent"], ["--yess"]])
def test_bad_usage_is_one_line(scratch, words):
    done = scratch.init(*words)
    assert (done.returncode, len(done.stderr.splitlines()), scratch.files()) == (2, 1, {})
