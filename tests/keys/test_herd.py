"""Callers that arrive together share their scans and walks, and each still sees its own edits."""

import os
import sys

import pytest

from harness import BIN, need, until

# The command line on one core. It notes each scan of the files and each walk, and can be held up
# after a scan, before anyone has been given its result.
NOTING = """
import os, sys, time
from single_flight.cli import main
from single_flight.tree import shared_scan, index, scan, walk

controls, own, real_walk = sys.argv.pop(1), scan.Spread.parts, walk.walk
alone = index.Index.exclusively
os.cpu_count, shared_scan._PATIENCE = lambda: 1, 1000
index.Index.exclusively = lambda self, patience: alone(self, 1000)

def note(event):
    with open(f"{controls}/notes", "a") as notes:
        notes.write(f"{event}\\n")
    while os.path.exists(f"{controls}/gate-{event}"):
        time.sleep(0.01)

def parts(self):
    found = own(self)
    if len(b"".join(found)) > 600 * 8:
        note("scanned")
    return found

def noted_walk(*arguments):
    note("walked")
    return real_walk(*arguments)

scan.Spread.parts, walk.walk = parts, noted_walk
main()
"""


@pytest.fixture
def call(project, large):
    """It has a result, and runs nothing while the files are as `large` left them."""
    plain = project.task("command", reuse=True)
    project.env["PATH"] = f"{BIN}:{os.path.dirname(need('git'))}"  # A long one is scanned too.
    project.run(plain)
    return [sys.executable, "-c", NOTING, project.controls, *plain[1:]]


def noted(project, event):
    notes = project.controls / "notes"
    return notes.read_text().split().count(event) if notes.exists() else 0


def tokens(project):
    return sum(len(f.read_text().split()) for f in project.root.glob(".*/*/scans/*.tokens"))


def test_one_scan_serves_all_who_waited_for_it(project, call):
    project.hold("scanned")
    callers = [project.start(call)]
    until(lambda: noted(project, "scanned"))
    callers += [project.start(call) for _ in range(4)]
    until(lambda: tokens(project) == 4)
    project.release("scanned")
    assert [caller.finish().how for caller in callers] == ["reused"] * 5
    assert noted(project, "scanned") == 2


def test_a_scan_that_began_before_a_call_does_not_serve_it(project, call):
    project.hold("scanned")
    first = project.start(call)
    until(lambda: noted(project, "scanned"))
    second = project.start(call)
    until(lambda: tokens(project) == 1)
    first.process.kill()
    until(lambda: noted(project, "scanned") == 2)  # The second is scanning, and has a token.
    project.write("input.txt", "edited")
    third = project.start(call)
    until(lambda: tokens(project) == 1)
    project.release("scanned")
    assert (second.finish().out, third.finish().out) == ("read one\ndone\n", "read edited\ndone\n")


def test_a_suspended_scanner_holds_nobody_up_for_long(project, call):
    project.hold("scanned")
    scanner = project.start(call)
    until(lambda: noted(project, "scanned"))
    assert project.run(project.task("command", reuse=True)).how == "reused"
    assert scanner.process.poll() is None


def test_one_caller_walks_a_changed_tree(project, call):
    project.git("config", "some.setting", "1")
    project.hold("walked")
    callers = [project.start(call)]
    until(lambda: noted(project, "walked"))
    callers += [project.start(call) for _ in range(3)]
    until(lambda: tokens(project) == 3)
    project.release("walked")
    assert [caller.finish().how for caller in callers] == ["reused"] * 4
    assert noted(project, "walked") == 1
