import json

import pytest

import node
from reading import keys  # noqa: F401

MANAGERS = {name: name for name in ("npm", "pnpm", "yarn", "bun")} | {"berry": "@yarnpkg/cli-dist"}


@pytest.fixture
def package(project):
    """Writes the project's package.json, with some scripts."""

    def write(**scripts):
        fields = {"name": "demo", "license": "MIT", "scripts": scripts}
        project.write("package.json", json.dumps(fields, indent=2) + "\n")

    project.write(".gitignore", "node_modules\n.yarn\n.pnp.*\n")
    write()
    return write


@pytest.fixture(params=MANAGERS)
def manager(request, project, package):
    """The program of each package manager, in a project that it can run scripts in."""
    node.provide(project, MANAGERS[request.param])
    if request.param != "berry":
        return request.param
    project.env |= {"YARN_ENABLE_IMMUTABLE_INSTALLS": "0", "YARN_ENABLE_TELEMETRY": "0"}
    assert project.run(["yarn", "install"]).status == 0
    return "yarn"
