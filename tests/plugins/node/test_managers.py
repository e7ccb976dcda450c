"""Real npm, pnpm, Yarn 1, Yarn 4, bun and tsc."""

import io
import json
import re
import shlex
import tarfile

import pytest

import node
from harness import REPOSITORY

PAGE = REPOSITORY / "docs/guide/node.md"


def test_tsc_behind_a_package_manager(project, manager):
    """With the package.json of the manual."""
    node.provide(project, "typescript")
    example = json.loads(re.search(r"(?s)```json\n(.*?)```", PAGE.read_text("utf-8"))[1])
    project.write("package.json", json.dumps({"name": "demo"} | example))
    options = {"lib": ["es5"], "types": [], "skipLibCheck": True}
    project.write("tsconfig.json", json.dumps({"include": ["src"], "compilerOptions": options}))
    project.write("src/main.ts", 'import { count } from "../lib/count";\nlet n: number = count;\n')
    project.write("lib/count.ts", "export const count = 1;\n")

    def check():
        caller = project.run([manager, "run", "check"])
        return caller.how, caller.status == 0, caller.out

    assert check()[:2] == ("running", True)
    project.write("lib/unused.ts", "broken")
    assert check()[:2] == ("reused", True)
    project.write("lib/count.ts", 'export const count = "one";\n')
    how, passed, out = check()
    assert (how, passed) == ("running", False)
    assert "src/main.ts(2,5): error TS2322" in out
    assert "running check: lib/count.ts changed" in project.callers[-1].err


def test_the_managers_share_one_script(project, package):
    node.provide(project, "npm", "pnpm", "yarn", "bun")
    package(check=f"single-flight run --reuse -- {shlex.join(project.job())}")
    calls = [
        "npm run check",
        "pnpm check",
        "yarn run check",
        "yarn -s run check",
        "npm run -s check",
        "pn check",
        "bun run check",
    ]
    callers = [project.run(call.split()) for call in calls]
    assert [caller.how for caller in callers] == ["running"] + ["reused"] * 6, callers
    other = project.worktree("other")
    assert project.run(["pnpm", "check"], cwd=other).how == "reused"
    assert "npm_config_force differs" in project.run(["npm", "run", "check", "--force"]).err


def tarball(project, version, code):
    path = project.folder / f"tiny-{version}-{code}.tgz"
    manifest = json.dumps({"name": "tiny", "version": version})
    with tarfile.open(path, "w:gz") as archive:
        for name, text in (("package.json", manifest), ("index.js", code)):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return f"tiny@file:{path}"


def test_adding_a_package_is_a_miss(project, manager):
    call = project.task("command", reuse=True, inputs=["input.txt"])  # Not the lock file.
    project.run(call)
    quiet = ["--no-audit", "--offline"] if manager == "npm" else []
    for version, code in (("1.0.0", "1"), ("1.1.0", "1"), ("1.1.0", "2")):
        added = project.run([manager, "add", *quiet, tarball(project, version, code)])
        assert added.status == 0, added
        assert project.run(call).how == "running"
    assert project.run(call).how == "reused"
    if (project.root / "node_modules").exists():
        assert "tiny 1.0.0 → 1.1.0" in "".join(caller.err for caller in project.callers)


def test_an_edit_to_the_script_is_a_miss_whatever_the_inputs(project, package):
    node.provide(project, "npm")
    call = project.task("command", ["npm", "run", "check"], reuse=True, inputs=["input.txt"])
    package(check="true")
    assert project.run(call).status == 0
    package(check="false")
    assert "package.json changed" in project.run(call).err


def test_a_killed_script_has_no_verdict(project, package, manager):
    package(check="kill -9 $$")
    caller = project.run(["single-flight", "run", "--", manager, "run", "check"])
    assert "check was killed by SIGKILL, so it has no verdict" in caller.err
    assert caller.status == 137


@pytest.mark.parametrize("command", ["npm run check --workspaces", "pnpm -r check"])
def test_a_script_killed_in_a_workspace_has_no_verdict(project, command):
    node.provide(project, "npm", "pnpm")
    project.write("package.json", '{"private": true, "workspaces": ["a"]}')
    project.write("pnpm-workspace.yaml", "packages: [a]")
    project.write("a/package.json", '{"name": "a", "scripts": {"check": "kill -9 $$"}}')
    caller = project.run(["single-flight", "run", "--", *command.split()])
    assert "killed by SIGKILL, so it has no verdict" in caller.err, caller


@pytest.mark.parametrize("command", ["pnpm -r exec sh die.sh", "node --run check"])
def test_a_result_that_may_be_a_kill_is_not_replayed(project, package, command):
    node.provide(project, "pnpm")
    package(check="exec sh die.sh")
    project.write("pnpm-workspace.yaml", "verifyDepsBeforeRun: false")
    project.write("die.sh", "kill -9 $$")
    call = ["single-flight", "run", "--reuse-failures", "--", *command.split()]
    project.run(call)
    again = project.run(call)
    assert (again.how, "a kill" in again.err) == ("running", True), again


def test_a_wrapped_script_can_be_wrapped_again(project, package):
    node.provide(project, "npm")
    package(check=f"single-flight run --reuse -- {shlex.join(project.job())}")
    caller = project.run(["single-flight", "run", "--wait=5s", "--", "npm", "run", "check"])
    assert (caller.status, project.executions) == (0, 1), caller
