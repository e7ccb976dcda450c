"""A short chaos run, and proof that its checker sees what it is there to see."""

import subprocess
import sys
from pathlib import Path

import pytest

from chaos.checker import Journal, Record, judge
from harness import need

A, B = "a" * 12, "b" * 12


def chaos(project, *words):
    need("bwrap")
    argv = [sys.executable, Path(__file__).with_name("run.py"), *words]
    env = project.env | {"TMPDIR": str(project.controls)}
    return subprocess.run(argv, env=env, text=True, stdout=subprocess.PIPE)


def test_no_promise_breaks_under_faults(project):
    done = chaos(project, "--seed=1", "--calls=150", "--faults=40")
    assert done.returncode == 0, done.stdout
    assert "150 calls" in done.stdout and "\n0 violations" in done.stdout


def test_a_broken_lock_is_caught(project):
    done = chaos(project, "--broken-lock", "--calls=500", "--faults=0")
    assert done.returncode == 1
    assert "overlapped" in done.stdout


@pytest.mark.parametrize(
    ("status", "out", "err", "wrong"),
    [
        (0, f"{A} read 5\n{A} passed\n", "", None),
        (0, f"{A} read 4\n{A} passed\n", "", "a verdict on input 4"),
        (0, f"{A} read 5\n{A} failed\n", "", "exit status"),
        (0, f"{A} read 5\n", "", "exactly the output"),
        (0, f"{B} read 5\n{B} passed\n", "", "finished flight"),
        (137, "", "check was killed by SIGKILL, so it has no verdict", "never was"),
        (1, "", "Traceback", "traceback"),
    ],
)
def test_the_checker_judges_a_caller(status, out, err, wrong):
    journal = Journal()
    journal.feed([f"start {A}", f"end {A}", f"start {B}", f"beat {B}"])
    found = judge(Record(3, {5, 6}), status, out, err, journal)
    assert wrong in found if wrong else found is None
    assert not journal.overlaps
