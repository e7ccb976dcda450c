"""State other than results is bounded, and nothing in use is taken."""

import contextlib
import os
from pathlib import Path

import pytest

from single_flight.engine.context import open_workspace
from single_flight.results.housekeeping import free, tidy


@pytest.fixture
def site(project, monkeypatch):
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    return open_workspace(str(project.root))


def make(path, size=0, when=None):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    for each in (path, path.parent) if when else ():
        os.utime(each, (when, when))
    return path


def test_only_the_latest_file_lists_and_indexes_are_kept(site):
    lists = [make(f"{site.local}/tasks/{n}/last.manifest", 1 << 20, n + 1) for n in range(12)]
    indexes = [make(f"{site.local}/index/{n}", 1 << 20, n + 1) for n in range(40)]
    make(f"{site.local}/tidied")
    tidy(site)
    assert [path for path in lists if path.exists()] == lists[-8:]
    assert [path for path in indexes if path.exists()] == indexes[-32:]


def test_old_tasks_and_deleted_worktrees_go_but_a_held_lock_stays(site):
    old = make(f"{site.local}/tasks/old/lock", when=1)
    held = make(f"{site.local}/tasks/held/lock", when=1)
    new = make(f"{site.local}/tasks/new/last")
    abandoned = make(f"{site.local}/tasks/new/flights/1-a.log")
    corner = make(f"{site.cache}/worktrees/gone/tasks/check/callers", when=1).parents[2]
    with contextlib.closing(site.latch(str(held))) as latch:
        assert latch.take()
        tidy(site)
    assert [path.exists() for path in (old.parent, abandoned, corner)] == [False] * 3
    assert held.exists() and new.exists()


def test_cleaning_follows_no_link(project, site):
    mine = project.write("../elsewhere/index/mine", "mine")
    (project.root / ".single-flight/shipped").symlink_to(mine.parents[1])
    make(f"{site.local}/clock").with_name("index").symlink_to(mine.parent)
    free(site)
    assert mine.exists()
