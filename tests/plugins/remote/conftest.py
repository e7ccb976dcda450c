import shutil

import pytest

from postgres import postgres

__all__ = ["postgres"]


@pytest.fixture
def machine(project):
    """Gives how to start a caller in a new clone with an empty state folder. All may write."""
    project.env["SINGLE_FLIGHT_STORE"] = (project.folder / "état partagé").as_uri()
    project.env["SINGLE_FLIGHT_STORE_WRITE"] = "1"

    def make(name="laptop", **env):
        for old in (name, f"{name}-cache"):
            shutil.rmtree(project.folder / old, ignore_errors=True)
        project.git("clone", "-q", ".", str(project.folder / name))
        home = {"SINGLE_FLIGHT_HOME": str(project.folder / f"{name}-cache")}
        return {"cwd": project.folder / name, "env": home | env}

    return make
