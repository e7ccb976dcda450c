import subprocess
import sys

import pytest

from single_flight import api


@pytest.mark.parametrize(
    "written, inner",
    [
        ("env A=1 timeout -k 1 5 npx -y tsc@5 -b", "tsc -b"),
        ("uv run --with x python3.12 -m mypy src", "mypy src"),
        ("npx @scope/tool --flag", "@scope/tool --flag"),
        ("python check.py -m mypy", "python check.py -m mypy"),
        ("yarn typecheck", "yarn typecheck"),
        ("uv sync", "uv sync"),
        ("command -v tsc", "command -v tsc"),
        ("timeout 5", "timeout 5"),
    ],
)
def test_launchers_come_off_and_nothing_else(written, inner):
    assert api.innermost(written.split()) == inner.split()


@pytest.mark.parametrize(
    "tools, said",
    [('{"launchers": {"sandbox": "--profile"}}', "['tsc']"), ("1 / 0", "mine:TOOLS) cannot load")],
)
def test_a_third_party_declares_a_launcher(tmp_path, tools, said):
    (tmp_path / "mine.py").write_text(f"TOOLS = {tools}")
    (tmp_path / "mine.dist-info").mkdir()
    (tmp_path / "mine.dist-info/entry_points.txt").write_text(
        "[single_flight.tools]\nmine = mine:TOOLS\n"
    )
    code = "import sys, single_flight.api as api; print(api.innermost(sys.argv[1:]))"
    argv = [sys.executable, "-m", "show", "sandbox", "--profile", "strict", "npx", "tsc"]
    (tmp_path / "show.py").write_text(code)
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert said in done.stdout + done.stderr
