"""The real `single-flight guard`, as an agent's hook starts it."""

import json
import os
import subprocess
import sys

import pytest

from harness import BIN, WINDOWS

SILENT_PASS = (0, "", "")
PATH = f"{BIN}{os.pathsep}{os.environ['PATH']}"
CLAUDE = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "permission_mode": "default"}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mon café"
    folder.mkdir()
    (folder / "single-flight.toml").write_text(
        '[guard]\ntsc = "yarn typecheck"\nmypy = { reuse = true }\n'
    )
    return folder


def guard(folder, payload, *words, python=()):
    done = subprocess.run(
        [sys.executable, *python, "-m", "single_flight", "guard", *words],
        input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
        cwd=folder,
        env={**os.environ, "SINGLE_FLIGHT_HOME": str(folder.parent / "cache"), "PATH": PATH},
        capture_output=True,
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def test_a_refusal_is_one_line_that_names_the_shared_command(folder):
    status, output, reason = guard(folder, bash("npx tsc"))
    assert (status, output) == (2, "")
    assert reason.startswith("single-flight: refused `tsc`")
    assert reason.endswith("Run `yarn typecheck` instead.\n")
    assert reason.count("\n") == 1


def test_state_is_guarded_even_when_the_config_is_broken(folder):
    (folder / "single-flight.toml").write_text("[guard")
    status, _, reason = guard(folder, bash("rm -rf .single-flight"))
    assert status == 2
    for words in ("frees itself", "single-flight status", "single-flight cancel"):
        assert words in reason


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"{not json",
        b"\xff\xfe\x00",
        b"[" * 100_000,
        [],
        {"tool_input": {"command": 7}},
        {"tool_name": "apply_patch", "tool_input": {"command": "tsc"}},
        bash("tsc 'unclosed"),
        bash("tsc " + "x " * 1_000_000),
        bash("echo " + "$(" * 20_000 + "tsc" + ")" * 20_000),
        bash('again="eval \\$again"; $again; echo tsc'),
    ],
    ids=lambda payload: str(payload)[:45],
)
def test_what_it_cannot_judge_passes(folder, payload):
    assert guard(folder, payload) == SILENT_PASS


@pytest.mark.parametrize(
    "config", [b'[guard]\ntsc = "x', b"[guard]\ntsc = 1", b"\xff[guard]\ntsc="]
)
def test_a_broken_config_passes(folder, config):
    (folder / "single-flight.toml").write_bytes(config)
    assert guard(folder, bash("tsc")) == SILENT_PASS


@pytest.mark.parametrize(
    "payload",
    [
        {"tool_name": "Shell", "tool_input": {"command": "tsc"}},
        {"tool_name": "shell", "tool_input": {"command": ["bash", "-lc", "ls && tsc"]}},
        {"toolName": "bash", "toolArgs": {"command": "tsc"}},
        b"\xef\xbb\xbf" + json.dumps(bash("tsc")).encode(),
        bash("echo \ud83d; tsc"),
        {"tool_name": "PowerShell", "tool_input": {"command": "$env:A=1; & npx tsc 2>$null"}},
    ],
    ids=["cursor", "argv", "copilot", "byte-order mark", "half a character", "powershell"],
)
def test_other_shapes_of_payload_are_understood(folder, payload):
    assert guard(folder, payload)[0] == 2


def test_the_payload_says_which_folder_counts(folder):
    assert guard(folder.parent, bash("tsc") | {"cwd": str(folder)})[0] == 2
    assert guard(folder, bash("tsc") | {"cwd": str(folder.parent)}) == SILENT_PASS
    inside = {"cwd": str(folder.parent), "tool_input": {"command": "tsc", "dir_path": folder.name}}
    assert guard(folder.parent, inside)[0] == 2


def test_copilot_in_vs_code_is_refused_in_its_own_words(folder):
    payload = bash("mypy") | {"tool_name": "run_in_terminal"}
    output = guard(folder, payload, "--agent", "copilot", "--rewrite")[1]
    assert json.loads(output)["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.skipif(WINDOWS, reason="nothing is rewritten there")
@pytest.mark.parametrize(
    "fields, words",
    [
        (CLAUDE, []),  # A hook of 0.2.0 would drop the rewrite, and let the command through.
        ({}, ["--rewrite"]),
        (CLAUDE | {"cursor_version": "3"}, ["--rewrite"]),
        (CLAUDE | {"timestamp": "2027"}, ["--rewrite"]),
        (CLAUDE | {"turn_id": "1"}, ["--rewrite"]),
        (CLAUDE | {"tool_name": "PowerShell"}, ["--rewrite"]),
        (CLAUDE, ["--rewrite", "--agent", "codex"]),  # To Claude Code, that answer is a grant.
    ],
    ids=["old hook", "unknown", "cursor", "copilot", "codex", "powershell", "claude as codex"],
)
def test_an_agent_that_is_not_sure_to_take_a_rewrite_is_told_the_line(folder, fields, words):
    status, output, reason = guard(folder, bash("mypy a") | fields, *words)
    assert (status, output) == (2, "")
    assert reason.endswith("Run `single-flight run --reuse -- mypy a` instead.\n")


def test_a_misspelt_agent_is_named(folder):
    status, _, reason = guard(folder, bash("ls"), "--agent", "cursr")
    assert (status, reason) == (
        2,
        "single-flight: guard: unknown agent cursr; did you mean cursor?\n",
    )


def test_an_unrelated_command_loads_no_parser(folder):
    def imports(command):
        return guard(folder, bash(command), python=["-X", "importtime"])[2]

    unrelated = imports("cd src && git status | head; rm *.log")
    unrelated += imports("A=1 git log --format=%h $REF tsconfig.json")
    related = imports("grep tsc a")
    for parser in ("tomllib", "tree_sitter"):
        assert parser in related
        assert parser not in unrelated
    for heavy in ("pluggy", "importlib.resources"):
        assert heavy not in related + unrelated
