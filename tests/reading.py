"""The `keys` fixture, for tests of what counts that need no flight."""

import os
import shutil

import pytest

from single_flight.engine import registry
from single_flight.engine.context import open_workspace
from single_flight.keys.manifest import differences
from single_flight.keys.reader import KeyReader
from single_flight.model.call import Call, Command, Task
from single_flight.model.options import parse_options


class Keys:
    """Reads keys in this process, each as a new call would."""

    def __init__(self, project):
        self._project = project

    def read(self, argv=("true",), env=None, folder=None, **options):
        folder = str(folder or self._project.root)
        task = Task("check", parse_options({"reuse": True} | options, "test"), folder)
        env = {k: v for k, v in (self._project.env | (env or {})).items() if v is not None}
        call = Call.of(task, Command(argv), list(argv), folder=folder, env=env)
        reader = KeyReader(call, open_workspace(folder), registry.hooks())
        reader.read()
        return reader.survey()

    def from_scratch(self, **how):
        """The key with no index, which is put back afterwards."""
        state, aside = self._project.root / ".single-flight", self._project.folder / "aside"
        state.rename(aside)
        key = self.read(**how)
        shutil.rmtree(state)
        aside.rename(state)
        return key

    def after(self, change, **how):
        """What a miss would say after a change. It is empty if the key holds."""
        before = self.read(**how)
        change()
        return self.between(before, self.read(**how))

    def between(self, old, new):
        found = differences(old.manifest(), new.manifest())
        assert bool(found) == (old.digest != new.digest)
        return ", ".join(map(str, found))


@pytest.fixture
def keys(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SINGLE_FLIGHT_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SINGLE_FLIGHT_HOME", str(project.cache))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return Keys(project)
