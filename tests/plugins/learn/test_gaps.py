"""Where a trace is denied or may have missed something, the assumed reads count too."""

import platform
import socket
import struct
import sys

import pytest

from harness import need
from sandbox import sandboxed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux traces")


@pytest.fixture(autouse=True)
def tracing(project):
    del project.env["SINGLE_FLIGHT_LEARN"]


def python(project, code, host="command"):
    return project.task(host, [sys.executable, "-Sc", code], reuse=True)


def is_learned(project, call, **popen):
    """Whether a call that passes is reused after an edit to a file that it never reads."""
    project.write("unread.txt", "before")
    first = project.run(call, **popen)
    assert first.status == 0 and "starts over" not in first.err, first
    again = project.run(call, **popen)
    assert again.how == "reused", (first, again)
    project.write("unread.txt", "after")
    last = project.run(call, **popen)
    assert last.status == 0, last
    return last.how == "reused"


def at_start(project, code):
    """The variables that make each Python run some code first."""
    return {"PYTHONPATH": str(project.write("site/sitecustomize.py", code).parent)}


@pytest.mark.parametrize(
    ("host", "answer"), [("command", 0x50001), ("nox", 0x50001), ("command", 0x80000000)],
    ids=["refused", "refused in nox", "killed"],
)  # fmt: skip
def test_a_filter_that_denies_ptrace_is_asked_only_once(project, host, answer):
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 101 if platform.machine() == "x86_64" else 117)]
    steps += [(6, 0, 0, answer), (6, 0, 0, 0x7FFF0000)]
    rules = project.controls / "filter"
    rules.write_bytes(b"".join(struct.pack("HBBI", *step) for step in steps))
    denied = ["sh", "-c", f'ulimit -c 0; exec "$@" 9<{rules}', "sh", need("bwrap"), "--seccomp", 9]
    denied += ["--dev-bind", "/", "/", *project.task(host, reuse=True)]
    assert not is_learned(project, denied)
    [record] = project.folder.rglob("untraced-*")
    asked = record.read_bytes()
    project.write("input.txt", "two")
    assert project.run(denied).out == "read two\ndone\n"
    assert record.read_bytes() == asked
    project.write("input.txt", "three")
    assert is_learned(project, project.task(host, reuse=True))


@pytest.mark.parametrize("own_proc", [True, False])
def test_a_sandbox_is_traced_only_with_a_proc_of_its_own(project, own_proc):
    call = sandboxed(project, project.task("command", reuse=True))
    if not own_proc:
        call[call.index("--proc") : call.index("--proc") + 2] = []
    assert is_learned(project, call) == own_proc


@pytest.mark.parametrize("family", ["AF_UNIX", "AF_INET"])
def test_only_a_server_that_the_flight_did_not_start_is_a_gap(project, family, monkeypatch):
    monkeypatch.chdir(project.controls)  # A socket's path must be short.
    unix = family == "AF_UNIX"
    start = f"import os, socket as s; os.chdir({str(project.controls)!r}); "
    with socket.socket(getattr(socket, family)) as server:
        server.bind("theirs" if unix else ("127.0.0.1", 0))
        server.listen()
        ask = f"s.socket(s.{family}).connect({server.getsockname()!r})"
        assert not is_learned(project, python(project, start + ask))
    own = f"a = s.socket(s.{family}); a.bind({'' if unix else ('127.0.0.1', 0)!r}); a.listen(); "
    own += f"s.socket(s.{family}).connect(a.getsockname())"
    assert is_learned(project, python(project, start + own))


@pytest.mark.parametrize(
    "fault",
    ["record.MOST_PATHS = 5", "calls.MOST_PATHS = 5", "record.Record.list_folder = None"],
)
def test_a_record_that_is_full_or_raises_is_a_gap(project, fault):
    env = at_start(project, f"from single_flight_learn import calls, record\n{fault}")
    assert not is_learned(project, python(project, "import os; os.listdir('/usr/bin')"), env=env)


def test_reads_of_threads_and_of_what_they_run_are_seen(project):
    code = """import os, subprocess, threading
def work():
    open("opened").close(), os.listxattr("attributes"), os.statvfs("measured")
    subprocess.run(["cat", "spawned"])
    os.execvp("cat", ["cat", "replaced"])
threading.Thread(target=work).start()
"""
    names = ["opened", "attributes", "measured", "spawned", "replaced"]
    for name in names:
        project.write(name, "one")
    call = python(project, code)
    assert is_learned(project, call)
    for name in names:
        project.write(name, "two")
        caller = project.run(call)
        assert name in caller.err and caller.how == "running", caller


@pytest.mark.parametrize("host", ["command", "invoke"])
def test_an_outer_result_depends_on_what_a_reused_inner_call_had_read(project, host):
    outside = project.folder / "outside.txt"
    outside.write_text("one")
    inner = project.task("command", ["cat", "input.txt", outside], name="inner", reuse=True)
    outer = project.task(host, inner, reuse=True)
    assert project.run(inner).out == "oneone"
    assert project.run(outer).out == "oneone"
    project.write("input.txt", "two")
    assert [project.run(call).out for call in (outer, inner)] == ["twoone"] * 2
    outside.write_text("two")
    assert [project.run(call).out for call in (outer, inner)] == ["twotwo"] * 2


def test_an_outer_result_depends_on_what_a_joined_inner_call_had_read(project):
    outside = project.folder / "outside.txt"
    outside.write_text("first")
    script = ["sh", "-c", '"$@"; f=outside; cat ../$f.txt', "-", *project.job()]
    inner = project.task("command", script, name="inner", reuse=True)
    outer = project.task("command", inner, reuse=True)
    project.hold()
    leader = project.start(inner).says("read one")
    joiner = project.start(outer).says("joined inner")
    project.release()
    assert leader.finish().out == joiner.finish().out
    outside.write_text("second")
    assert project.run(outer).out.endswith("second")


def test_an_outer_result_depends_on_what_a_witness_has_vouched_for(project):
    (project.folder / "outside").mkdir()
    script = ["sh", "-c", "cat $(seq -f ../outside/%g 50) 2>/dev/null; true"]
    inner = project.task("command", script, name="inner", reuse=True)
    outer = project.task("command", inner, reuse=True)
    assert [project.run(call).out for call in (inner, inner, outer)] == [""] * 3
    (project.folder / "outside/7").write_text("new")
    assert project.run(outer).out == "new"


def test_a_task_depends_on_what_a_task_that_it_calls_has_read(project):
    project.write(
        "tasks.py",
        """
        from invoke import task
        from single_flight import single_flight
        @task
        @single_flight(reuse=True)
        def inner(c):
            c.run("cat ../outside.txt")
        @task
        @single_flight(reuse=True)
        def outer(c):
            inner(c)
        """,
    )
    # The inner task runs inside the outer one, is reused there, and runs there again.
    for text, tasks in {"one": ["outer"], "two": ["inner", "outer"], "three": ["outer"]}.items():
        (project.folder / "outside.txt").write_text(text)
        assert [project.run(["invoke", task]).out for task in tasks] == [text] * len(tasks)
    assert project.run(["invoke", "outer"]).err.startswith("single-flight: reused outer")
