"""The store: its cap, damage to it, and whose it is."""

import os
import shutil
import subprocess
import sys

import pytest

from single_flight.engine.context import open_workspace
from single_flight.results.file import read_result


def results(project):
    return sorted(project.cache.glob("store/*/*"))


def printing(project, label, size=30_000):
    code = f"import sys; sys.stdout.write({label!r} * {size})"
    return project.task("command", [sys.executable, "-Sc", code], name=label, reuse=True)


def test_the_least_recently_used_result_goes_first(project):
    project.write("single-flight.toml", 'store-size = "110KiB"')
    a, b, c, d = (printing(project, label) for label in "abcd")
    hows = [project.run(call).how for call in (a, b, c, a, d, a, c, d, b)]
    assert hows == ["running"] * 3 + ["reused", "running"] + ["reused"] * 3 + ["running"]
    assert sum(path.stat().st_size for path in results(project)) <= 110 << 10


def test_a_result_larger_than_the_store_is_not_kept(project):
    caller = project.run(printing(project, "a"), env={"SINGLE_FLIGHT_STORE_SIZE": "10KiB"})
    assert "not stored: it is larger than the store" in caller.err
    assert caller.out == "a" * 30_000


def test_eviction_takes_nothing_from_a_reader(project):
    project.write("single-flight.toml", 'store-size = "6MiB"')
    first, second = (printing(project, label, 4 << 20) for label in "ab")
    project.run(first)
    [path] = results(project)
    reader = project.start(first, stdout=subprocess.PIPE).says("reused")
    project.run(second)
    assert not path.exists()
    with reader.process.stdout as pipe:
        assert pipe.read() == b"a" * (4 << 20)
    assert reader.finish().status == 0


@pytest.mark.parametrize("damage", ["log", "content", "record", "cut", "emptied"])
def test_a_damaged_result_costs_a_rerun(project, damage):
    call = project.task("command", ["sh", "-c", "echo LOG; echo CONTENT >out"], outputs=["out"])
    project.run(call)
    [path] = results(project)
    data = path.read_bytes()
    spoiled = {
        "log": data.replace(b"LOG", b"BOG"),
        "content": data.replace(b"CONTENT", b"CONTEXT"),
        "record": data.replace(b'"status": 0', b'"status": 1'),
        "cut": data[:-20],
        "emptied": b"",
    }[damage]
    assert spoiled != data
    path.write_bytes(spoiled)
    (project.root / "out").unlink()
    caller = project.run(call)
    assert (caller.how, caller.out, caller.status) == ("running", "LOG\n", 0)
    assert (project.root / "out").read_text() == "CONTENT\n"
    assert project.run(call).how == "reused"


def test_a_damaged_index_is_rebuilt(project):
    call = project.task("command", reuse=True)
    project.run(call)
    for path in (project.root / ".single-flight").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-3] + b"bad")
    assert project.run(call).how == "reused"
    project.write("input.txt", "broken")
    assert project.run(call).status == 3


def test_an_output_that_was_not_built_is_not_stored(project):
    caller = project.run(project.task("command", outputs=["dist"]))
    assert "not stored: outputs: dist matches nothing" in caller.err


def test_the_worktree_cannot_be_an_output(project):
    caller = project.run(project.task("command", outputs=["."]))
    assert (caller.status, project.executions) == (2, 0)


def test_state_that_a_repository_ships_is_not_trusted(project):
    call = project.task("command", reuse=True)
    no_cache = {"SINGLE_FLIGHT_HOME": str(project.write("../a-file", ""))}
    assert [project.run(call, env=no_cache).how for _ in range(2)] == ["running", "reused"]
    project.git("add", "-f", ".single-flight")
    other = project.worktree("other")
    assert list(other.glob(".single-flight/*/store/*/*"))
    assert project.run(call, cwd=other, env=no_cache).how == "running"


@pytest.mark.parametrize("inner", [False, True])
def test_a_state_folder_that_is_a_link_is_not_followed(project, inner):
    bait, link = project.folder / "bait", project.root / ".single-flight"
    bait.mkdir()
    if inner:
        link.mkdir()
        link /= f"{project.root.stat().st_ino:x}"
    link.symlink_to(bait)
    call = project.task("command", reuse=True)
    assert [project.run(call).how for _ in range(2)] == ["running", "reused"]
    assert not list(bait.iterdir())


def test_state_that_another_user_owns_is_not_trusted(project, monkeypatch):
    project.run(project.task("command", reuse=True))
    [path] = results(project)
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    assert read_result(path)
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    assert read_result(path) is None
    assert open_workspace(str(project.root)).shared == []


def test_outputs_are_restored_after_the_worktrees_state_is_deleted(project):
    call = project.task("command", ["sh", "-c", "echo built >out"], outputs=["out"])
    project.run(call)
    shutil.rmtree(project.root / ".single-flight")
    (project.root / "out").unlink()
    assert "restored 1 of its outputs" in project.run(call).err
