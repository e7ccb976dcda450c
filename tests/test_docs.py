"""Runs the examples of the README and of the hosts' pages, and checks the docs against the code."""

import re
import sys

import pytest

from harness import REPOSITORY, need
from single_flight.frontends.command import command_name
from single_flight.model.config import Config
from single_flight.model.options import Options

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])


def page(name):
    return (REPOSITORY / name).read_text()


def write_examples(project, name):
    """Write each block that starts with a file's name. Returns the lines of the shell blocks."""
    lines = []
    for language, text in re.findall(r"(?s)```(\w+)\n(.*?)```", page(name)):
        if language == "sh":
            lines += text.splitlines()
        elif named := re.match(r"# (\S+)\n", text):
            project.write(named[1], text)
    return lines


@pytest.fixture
def checked(project):
    project.write("src/app.py", "count: int = 1\n")
    project.env["MYPY_CACHE_DIR"] = str(project.folder / "mypy")
    project.env["NOX_DEFAULT_VENV_BACKEND"] = "uv"
    return project


def assert_runs_and_is_reused(project, line):
    first, second = (project.run(["sh", "-c", line]) for _ in range(2))
    assert (first.status, first.how, second.how) == (0, "running", "reused"), first
    assert "Success: no issues found" in second.out


@pytest.mark.parametrize("host", ["commands", "functions", "invoke", "make", "nox"])
def test_a_hosts_page(checked, host):
    need("make")
    for line in write_examples(checked, f"docs/guide/{host}.md"):
        if "make-include" in line:
            assert checked.run(["sh", "-c", line]).status == 0
        else:
            assert_runs_and_is_reused(checked, line)


def test_the_readme(checked):
    write_examples(checked, "README.md")
    assert_runs_and_is_reused(checked, "inv typecheck")


def test_the_config_example(checked):
    [config] = re.findall(r"(?s)```toml\n(.*?)```", page("docs/reference/options.md"))
    checked.write("single-flight.toml", config)
    assert_runs_and_is_reused(checked, "MY_TICKET_ID=$$ single-flight run typecheck")


def test_the_table_of_names(project):
    rows = re.findall(r"(?m)^\| `(.*)` \| `(.*)` \|$", page("docs/guide/commands.md"))
    assert rows
    assert rows == [(line, command_name(line.split(), str(project.root))) for line, _ in rows]


def test_every_option_and_setting_is_documented():
    documented = re.findall(r"(?m)^\| `([a-z][\w-]+)", page("docs/reference/options.md"))
    assert {name.replace("-", "_") for name in documented} == {*Options._fields, *Config._fields}


def test_the_worked_adapter_installs_by_entry_point(project):
    write_examples(project, "docs/reference/plugins.md")
    call, site = [sys.executable, "app.py", "--word", "teh"], project.folder / "site"
    install = [need("uv"), "pip", "install", "--python", sys.executable, "--target", site]
    assert project.run([*install, "click"]).status == 0
    project.env["PYTHONPATH"] = str(site)
    assert "not shared" in project.run(call).err
    assert project.run([*install, "./plugin"]).status == 0
    for how in ("running", "reused"):
        caller = project.run(call)
        assert (caller.how, caller.status) == (how, 1)
        assert caller.err.endswith("Error: teh is misspelt\n")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
