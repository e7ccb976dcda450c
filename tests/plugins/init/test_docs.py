"""The examples in docs/guide/guard.md and docs/guide/init.md."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs/guide"


def example(scratch, page):
    """The page's text, with its config in place."""
    text = (DOCS / page).read_text("utf-8")
    for config in re.findall(r"(?s)```toml\n(.*?)```", text):
        scratch.write({"single-flight.toml": config})
    return text


@pytest.mark.parametrize("page", ["guard.md", "init.md"])
def test_commands_print_what_the_page_shows(scratch, page):
    [transcript] = re.findall(r"(?s)```console\n\$ (.*?)```", example(scratch, page))
    for step in re.split(r"(?m)^\$ ", transcript):
        command, _, shown = step.partition("\n")
        printed = scratch.run("sh", "-c", f"exec 2>&1; {command}").stdout
        assert re.fullmatch("(?s)" + ".*".join(map(re.escape, shown.split("...\n"))), printed)


def test_the_guard_answers_as_its_table_says(scratch):
    rows = re.findall(r"\| `([^`]*)` \| (refused|passed) \|", example(scratch, "guard.md"))
    scratch.adopt()
    assert len(rows) == 6
    answers = {0: "passed", 2: "refused"}
    assert [(command, answers[scratch.hook(command).returncode]) for command, _ in rows] == rows
