"""The conformance suite on the local store and on the manual's, and proof that it can fail."""

import runpy

import pytest

from single_flight.api import Config, Workspace
from single_flight.results.local import LocalStore
from single_flight.testing import StoreConformance
from test_docs import write_examples


class TestLocal(StoreConformance):
    @pytest.fixture
    def new_store(self, tmp_path, monkeypatch):
        monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(tmp_path / "état"))
        return lambda: LocalStore(Workspace(str(tmp_path), Config({}, {}), latch=None))


class TestWorkedExample(StoreConformance):
    @pytest.fixture
    def new_store(self, project):
        write_examples(project, "docs/reference/plugins.md")
        store = runpy.run_path(project.root / "plugin/folder_store.py")["FolderStore"]
        return lambda: store(project.folder / "shared")


def test_the_worked_store_shares_between_machines(project):
    write_examples(project, "docs/reference/plugins.md")
    project.write("plugin/store-1.dist-info/entry_points.txt", "[single_flight]\nf = folder_store")
    project.env["PYTHONPATH"] = str(project.root / "plugin")
    project.env["RESULTS_FOLDER"] = str(project.folder / "shared")
    call = project.task("command", reuse=True)
    homes = [{"SINGLE_FLIGHT_HOME": str(project.folder / name)} for name in "ab"]
    assert [project.run(call, env=home).how for home in homes] == ["running", "reused"]


def test_the_suite_catches_a_store_that_lists_oldest_first(tmp_path, monkeypatch):
    class Backwards(LocalStore):
        def results(self, identity):
            return reversed([*super().results(identity)])

    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(tmp_path / "cache"))
    store = Backwards(Workspace(str(tmp_path), Config({}, {}), latch=None))
    with pytest.raises(AssertionError):
        StoreConformance().test_it_lists_one_identity_newest_first(lambda: store)
