"""A short differential run, and proof that it sees a stale answer."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")


def differential(tmp_path, monkeypatch, *words):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    argv = [sys.executable, Path(__file__).with_name("run.py"), "--seed=1", *words]
    return subprocess.run(argv, text=True, stdout=subprocess.PIPE)


def test_every_reuse_agrees_with_a_plain_run(tmp_path, monkeypatch):
    done = differential(tmp_path, monkeypatch, "--changes=36", "--tool=git", "--tool=ruff")
    assert done.returncode == 0, done.stdout
    reuses = re.findall(r"learned .* (\d+) reuses", done.stdout)
    assert len(reuses) == 3 and all(map(int, reuses)), done.stdout


def test_a_planted_stale_answer_is_caught(tmp_path, monkeypatch):
    words = ["--changes=12", "--tool=shell", "--reads=learned", "--plant"]
    done = differential(tmp_path, monkeypatch, *words)
    assert done.returncode == 1
    assert "STALE shell learned" in done.stdout
