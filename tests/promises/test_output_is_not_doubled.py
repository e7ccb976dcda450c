"""After a rerun, standard output is one flight's, or the call does not pass."""

import io
import os
import shlex
import signal
import subprocess

import pytest

from single_flight.output.delivery import Delivery

LONG = bytes(range(256)) * 1000


def test_a_rerun_that_differs_replaces_a_file_and_fails_a_pipe(project):
    script = f"echo pid $$; exec {shlex.join(project.job())}"
    call = project.task("command", ["sh", "-c", script], reuse=True)
    project.hold()
    own, piped = project.start(call), project.start(call, stdout=subprocess.PIPE)
    for caller in (own, piped):
        caller.says("a warning")
    os.kill(project.started(), signal.SIGKILL)
    second = project.started(2)
    project.release()
    assert (own.finish().status, own.out) == (0, f"pid {second}\nread one\ndone\n")
    with piped.process.stdout:
        assert piped.finish().status == 74
    assert "discard it and call again" in piped.err


def deliver(delivery, output):
    delivery.start_over()
    for start in range(0, len(output), 5000):
        delivery.write(output[start : start + 5000])


@pytest.mark.parametrize(
    "rerun",
    [LONG + b"more", LONG[:70000], LONG[:70000] + b"x" + LONG, LONG[:-1] + b"x", b""],
    ids=["longer", "shorter", "differs early", "differs late", "empty"],
)
def test_a_file_keeps_what_it_had_and_gains_the_last_flights_output(tmp_path, rerun):
    (path := tmp_path / "out").write_bytes(b"before")
    with open(path, "ab", buffering=0) as file:
        delivery = Delivery(file.write, file.fileno())
        for output in (LONG, LONG[:9], rerun):
            deliver(delivery, output)
        delivery.finish()
    assert (path.read_bytes(), delivery.doubled) == (b"before" + rerun, False)


def test_a_pipe_is_whole_if_the_rerun_repeats_it():
    pipe = io.BytesIO()
    delivery = Delivery(pipe.write, None)
    for output in (LONG[:150000], LONG):
        deliver(delivery, output)
    delivery.finish()
    assert (pipe.getvalue(), delivery.doubled) == (LONG, False)


def test_a_file_that_another_has_appended_to_is_not_cut(tmp_path):
    path = tmp_path / "out"
    with open(path, "ab", buffering=0) as ours, open(path, "ab", buffering=0) as theirs:
        delivery = Delivery(ours.write, ours.fileno())
        deliver(delivery, b"one ")
        theirs.write(b"theirs ")
        deliver(delivery, b"two")
    assert (path.read_bytes(), delivery.doubled) == (b"one theirs two", True)
