"""The first page, and the recipes for uv, tox, Django, pnpm workspaces and turbo."""

import json
import re
import sys

import pytest

import node
from harness import REPOSITORY, need
from locks.calls import all_pass


def block(page, title):
    """The example under a heading of a page of the guide."""
    text = (REPOSITORY / "docs/guide" / page).read_text("utf-8")
    return re.search(rf"(?s)\n## {title}\n.*?```\w+\n(.*?)```", text)[1]


def shell(project, script):
    """Run a script that must pass, and return what each of its calls did."""
    caller = project.run(["sh", "-ec", script])
    assert caller.status == 0, caller
    return re.findall(
        r"single-flight: (running|joined|reused) ([\w:/-]*\w)", caller.err + caller.out
    )


def install(project, package):
    """Into a virtualenv, since a folder on PYTHONPATH would be read file by file for the key."""
    uv, venv = need("uv"), project.folder / "venv"
    all_pass([project.run([uv, "venv", "--python", sys.executable, venv])])
    project.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}
    all_pass([project.run([uv, "pip", "install", package])])


def test_a_uv_project_from_the_first_page_to_its_recipe(project):
    need("uv")
    project.env["UV_PYTHON"] = sys.executable
    project.write(
        "pyproject.toml",
        """
        project = {name = "app", version = "1", requires-python = ">=3.15"}
        dependency-groups.dev = ["pytest"]
        [tool.pytest.ini_options]
        testpaths = ["."]
        """,
    )
    project.write("test_it.py", "def test_it(): pass")
    calls = shell(project, "uv lock\n" + block("start.md", "A Python project"))
    assert [name for how, name in calls if how == "running"] == ["install", "test"]
    assert (len(calls), calls[-1]) == (4, ("reused", "test"))

    project.write("single-flight.toml", block("stacks.md", "uv"))
    calls = shell(project, "for name in install test test; do single-flight run $name; done")
    assert [how for how, _ in calls] == ["running", "running", "reused"]


def test_tox(project):
    install(project, "tox")
    project.write("single-flight.toml", block("stacks.md", "tox"))
    project.write("tox.ini", "[testenv:unit]\nskip_install = true\ncommands = python -V\n")
    project.env["VIRTUALENV_PIP"] = "none"  # Installing pip would be most of this test's time.
    project.env["CI"] = "false"  # In CI, tox would ask pip for its list.
    calls = shell(project, "single-flight run unit; single-flight run unit")
    assert calls == [("running", "unit"), ("reused", "unit")]


def test_django(project):
    install(project, "django")
    project.write("single-flight.toml", block("stacks.md", "Django"))
    project.write(".gitignore", "db.sqlite3\n")
    case = "from django import test\nclass It(test.TestCase):\n def test(self): pass"
    project.write("test_it.py", case)
    script = "for name in migrate test; do single-flight run $name; done"
    calls = shell(project, f"python -m django startproject site_ .\n{script}")
    assert [how for how, _ in calls] == ["running"] * 2


@pytest.fixture
def typescript(project):
    node.provide(project, "typescript")
    project.write(".gitignore", "node_modules\ndist\n.turbo\n")
    options = {"lib": ["es5"], "types": [], "outDir": "dist", "rootDir": "src"}

    def write_package(folder, manifest):
        project.write(f"{folder}/package.json", json.dumps(manifest))
        project.write(f"{folder}/tsconfig.json", json.dumps({"compilerOptions": options}))
        project.write(f"{folder}/src/main.ts", "export const answer = 42;")

    return write_package


def test_a_js_project_on_the_first_page(project, typescript):
    typescript(".", {"scripts": {"typecheck": "tsc --noEmit"}})
    hows = [how for how, _ in shell(project, block("start.md", "A JS project"))]
    assert (len(hows), hows.count("running"), hows[-1]) == (3, 1, "reused")


def workspace(project, typescript, root, member):
    """Three packages, of which `web` depends on `lib`."""
    node.provide(project, "pnpm")
    project.write("package.json", json.dumps({"name": "root"} | root))
    project.write("pnpm-workspace.yaml", "packages: [lib, web, api]\nverifyDepsBeforeRun: error\n")
    for name, needs in {"lib": {}, "web": {"lib": "workspace:*"}, "api": {}}.items():
        typescript(name, {"name": name, "dependencies": needs} | member)
    shell(project, "pnpm install --no-frozen-lockfile")


def test_a_pnpm_workspace_builds_only_what_an_edit_reaches(project, typescript):
    workspace(project, typescript, {}, json.loads(block("stacks.md", "pnpm workspace")))
    assert [how for how, _ in shell(project, "pnpm -r build")] == ["running"] * 3
    project.write("lib/src/main.ts", "export const answer = 43;")
    assert sorted(shell(project, "pnpm -r build")) == [
        ("reused", "api:build"),
        ("running", "lib:build"),
        ("running", "web:build"),
    ]


def test_callers_share_one_turbo(project, typescript, watch):
    node.provide(project, "turbo")
    project.env["TURBO_TELEMETRY_DISABLED"] = "1"
    version = json.loads((node.package("pnpm") / "package.json").read_text())["version"]
    root = json.loads(block("stacks.md", "pnpm workspace with turbo"))
    root["packageManager"] = f"pnpm@{version}"
    # Otherwise pnpm asks a registry about the version that turbo makes us name.
    project.env["pnpm_config_pm_on_fail"] = "ignore"
    build = {"dependsOn": ["^build"], "outputs": ["dist/**"], "passThroughEnv": ["pnpm_config_*"]}
    project.write("turbo.json", json.dumps({"noUpdateNotifier": True, "tasks": {"build": build}}))
    workspace(project, typescript, root, {"scripts": {"build": "tsc"}})
    watch("turbo")
    project.hold()
    callers = [project.start(["pnpm", "build"]).says("running build")]
    callers[0].says("turbo is done")
    callers.append(project.start(["pnpm", "build"]).says("single-flight: "))
    project.release()
    all_pass(callers)
    assert [caller.how for caller in callers] == ["running", "joined"]
    assert "3 successful" in callers[1].out
