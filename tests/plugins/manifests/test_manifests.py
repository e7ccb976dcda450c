"""Launchers' files, laid out by hand."""

import json

import pytest


def package(name, **fields):
    return json.dumps({"name": name, **fields})


def project_named(name, sources=""):
    return f'[project]\nname = "{name}"\n[tool.uv.sources]\n{sources}'


# In each, libs/app depends on libs/core.
LAYOUTS = {
    "pnpm": {
        "pnpm-workspace.yaml": "packages:\r\n  # All\r\n  - 'libs/**'\r\nother: 1",
        "libs/app/package.json": package("app", dependencies={"x": "workspace:@a/mid@*"}),
        "libs/mid/package.json": package("@a/mid", devDependencies={"core": "workspace:*"}),
        "libs/core/package.json": package("core", peerDependencies={"app": "*"}),
    },
    "npm": {
        "package.json": package("root", workspaces=["libs/*"]),
        "libs/app/package.json": package("app", dependencies={"core": "^1"}),
        "libs/core/package.json": package("core"),
    },
    "portal": {"libs/app/package.json": package("app", dependencies={"c": "portal:../core"})},
    "uv": {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]',
        "libs/app/pyproject.toml": project_named("app", "my_mid = { workspace = true }"),
        "libs/mid/pyproject.toml": project_named("My-Mid", 'core = { path = "../core" }'),
    },
    "poetry": {"libs/app/pyproject.toml": '[tool.poetry.dependencies]\nc = {path = "../core"}'},
    "pdm": {"libs/app/pyproject.toml": 'dependency-groups.a = ["file:///${PROJECT_ROOT}/../core"]'},
    "hatch": {"libs/app/hatch.toml": 'envs.a.dependencies = ["c @ {root:uri}/../core"]'},
    "pipenv": {"libs/app/Pipfile": '[packages]\nc = {path = "../core"}'},
    "cargo": {
        "Cargo.toml": '[workspace.dependencies]\nc.path = "libs/core"\no.path = "libs/other"',
        "libs/app/Cargo.toml": '[dependencies]\nc.workspace = true\n[lib]\npath = "../other"',
    },
    "go": {"libs/app/go.mod": "module a.b/app\nreplace a.b/c => ../core // ../other"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_local_dependency_counts_with_inputs(keys, project, layout):
    files = {".gitignore": "dist", "libs/core/a": "", "libs/other/a": "", "libs/app/src/a": ""}
    for path, text in (files | LAYOUTS[layout]).items():
        project.write(path, text)

    def after(path):
        app = project.root / "libs/app"
        return keys.after(lambda: project.write(path, "edited"), folder=app, inputs=["src"])

    assert after("libs/core/a") == after("libs/core/dist/a.js") == "libs/core changed"
    assert after("libs/other/a") == after("libs/app/README") == ""


def test_a_lock_file_counts_with_inputs_unless_it_is_excluded(keys, project):
    project.write("app/src/a.py", "")
    for path in ("uv.lock", "app/Cargo.lock", "requirements-dev.txt"):
        project.write(path, "1")
        assert keys.after(lambda p=path: project.write(p, "2"), inputs=["app/src"]) == (
            f"{path} changed"
        )
    options = {"inputs": ["app/src"], "exclude": ["uv.lock"]}
    assert keys.after(lambda: project.write("uv.lock", "3"), **options) == ""


def test_a_dependency_outside_the_worktree_counts_without_inputs(keys, project):
    project.write("Cargo.toml", '[dependencies]\nlib = { path = "../lib" }')
    project.write("../lib/Cargo.toml", "")
    source = project.write("../lib/lib.rs", "")
    assert keys.after(lambda: source.write_text("edited")) == f"{source.resolve().parent} changed"


def test_a_lock_file_that_changes_in_flight_is_not_stored(project):
    project.write("uv.lock", "1")
    call = project.task("command", reuse=True, inputs=["input.txt"])
    project.hold()
    caller = project.start(call)
    project.started()
    project.write("uv.lock", "2")
    project.write("uv.lock", "1")
    project.release()
    assert caller.finish().status == 0
    assert [project.run(call).how for _ in range(2)] == ["running", "reused"]
