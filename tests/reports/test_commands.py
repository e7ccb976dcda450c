"""What all the reporting commands have in common."""

import re
import shlex
import sys

import pytest

from harness import REPOSITORY
from screen import on_terminal

COMMANDS = ["status", "explain", "log", "cancel", "stats", "doctor", "clean"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(project, command):
    done = project.run(["single-flight", command, "--help"])
    assert done.status == 0 and f"\nexample: single-flight {command}" in done.out


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("status --wach", 2, "unrecognized arguments: --wach"),
        ("explain", 2, "required: NAME"),
        ("explain lnit", 2, "did you mean lint?"),
        ("log lint", 1, "lint has had no flight"),
        ("cancel lint", 1, "lint has no flight"),
        ("stats --since yesterday", 2, "--since must be a duration"),
        ("stats --trace no/such.json", 2, "no/such.json"),
    ],
)
def test_bad_input_gets_one_line(project, words, status, cause):
    project.write("single-flight.toml", "[tasks.lint]\ncommand = 'true'\n")
    done = project.run(["single-flight", *words.split()])
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1) and cause in done.err


def test_a_closed_output_is_no_error(project):
    done = project.run(["sh", "-c", "single-flight status >&-"])
    assert (done.status, done.err) == (0, "")


def test_names_stay_text_on_a_terminal_and_a_pipe(project):
    name, shown = "[red]é:smile:[/x]\x1b]0;t\x07\n.", "[red]é:smile:[/x]\\x1b]0;t\\x07\\n."
    call = project.task("command", name=name, lock=name)
    project.run(call)
    project.write("[blink]\x1b[2J.txt", "")
    project.hold()
    project.start(call).says("read one")
    for words in (["status"], ["stats"], ["explain", name], ["log", name]):
        screen = on_terminal(project, words, 200)
        assert ("\x1b[" in screen) == (words[0] != "log")
        plain = re.sub(r"\x1b\[[\d;]*m", "", screen)
        assert shown in plain and not re.search("[\x1b\x07]", plain)
    ascii_only = {"PYTHONIOENCODING": "ascii", "FORCE_COLOR": "1"}
    piped = project.run(["single-flight", "explain", name], env=ascii_only).out
    assert shown.replace("é", "\\xe9") in piped and "[blink]\\x1b[2J.txt" in piped
    assert "\x1b" not in piped


def test_no_call_imports_rich(project):
    words = project.task("command", reuse=True)[1:]
    for how in ("running", "reused"):
        done = project.run([sys.executable, "-X", "importtime", "-m", "single_flight", *words])
        assert done.how == how and " pluggy" in done.err
        assert not re.search(r"\| +(rich|single_flight\.reports)\b", done.err)


def keys_in(value):
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return {*(value if isinstance(value, dict) else ()), *(k for i in items for k in keys_in(i))}


def test_the_manual_shows_real_output_and_every_json_key(project, report):
    page = (REPOSITORY / "docs/reference/reports.md").read_text("utf-8")
    project.write("single-flight.toml", re.search(r"(?s)```toml\n(.*?)```", page)[1])
    for transcript in re.findall(r"(?s)```console\n\$ (.*?)```", page):
        for step in re.split(r"(?m)^\$ ", transcript):
            command, _, shown = step.partition("\n")
            printed = project.run(["sh", "-c", f"exec 2>&1; {command}"]).out
            assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.S)

    # The manual's `clean` left nothing to compare.
    project.run(["single-flight", "run", "lint"], env={"SINGLE_FLIGHT_LEARN": None})
    project.write("input.txt", "two")
    page = (REPOSITORY / "docs/reference/formats.md").read_text("utf-8")
    project.hold()
    project.start(project.task("command", lock="db")).says("read")
    project.start(project.task("command", name="other", lock="db")).says("waiting")
    project.write("single-flight.toml", "[guard]\ntsc = 'make check'\n")
    for words in (
        "status",
        "explain lint --reads",
        "log check",
        "stats",
        "doctor",
        "cancel check",
        "clean",
    ):
        [row] = re.findall(rf"(?m)^\| `{words.split()[0]} --json` \|.*", page)
        assert keys_in(report(*shlex.split(words))) == set(re.findall(r"`(\w+)`", row)), words
