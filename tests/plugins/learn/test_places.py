"""What is installed counts, even where its installer keeps it among caches."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")


def test_packages_among_caches(project):
    del project.env["SINGLE_FLIGHT_LEARN"]
    project.env["HOME"] = str(project.folder)
    virtualenv = ".cache/pypoetry/virtualenvs/shop"
    installed = [
        f"{virtualenv}/lib/site-packages/pad.py",
        ".npm/_npx/1f/node_modules/pad/index.js",
        ".m2/repository/pad/1-SNAPSHOT/pad.jar",
    ]
    cached = [f"{virtualenv}/lib/site-packages/__pycache__/pad.pyc", ".cache/pypoetry/index"]
    for path in [*installed, *cached, f"{virtualenv}/pyvenv.cfg"]:
        project.write(f"../{path}", "one")
    project.write("check.sh", f"cd; cat {' '.join(installed + cached)}")
    call = project.task("command", ["sh", "check.sh"], reuse=True)
    project.run(call)
    for path in cached:
        project.write(f"../{path}", "two")
    assert project.run(call).how == "reused"
    for path in installed:
        project.write(f"../{path}", "two")
        assert f"~/{path} changed" in project.run(call).err
