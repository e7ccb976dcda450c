"""The recipes for pnpm and TypeScript."""

import io
import json
import os
import re
import tarfile

import pytest

import node
from locks.calls import all_pass, most_at_once, starts

INSTALL = ["single-flight", "run", "install"]
ROUNDS = int(os.environ.get("ROUNDS", 3))


@pytest.fixture(autouse=True)
def package(project, watch):
    node.provide(project, "pnpm", "typescript")
    project.env.pop("CI", None)  # There, pnpm refuses to update a lockfile.
    project.env.pop("PNPM_HOME", None)
    watch("pnpm")
    options = {"strict": True, "lib": ["es5"], "types": [], "skipLibCheck": True, "rootDir": "src"}
    project.write("tsconfig.json", json.dumps({"compilerOptions": options, "include": ["src"]}))
    project.write("package.json", '{"name": "app"}')
    project.write("pnpm-workspace.yaml", "verifyDepsBeforeRun: error\n")
    project.write(".gitignore", "node_modules\ndist\n")
    project.write("src/main.ts", "export const answer: number = 42;")


def publish(folder, name, version):
    """Pack a package that exports its version, and return how to depend on it."""
    files = {f"part{number}.js": f"exports.v = '{name} {version} {number}'" for number in range(20)}
    files["index.js"] = "module.exports = require('./part19.js').v"
    files["package.json"] = json.dumps({"name": name, "version": version})
    path = folder / f"{name}-{version}.tgz"
    with tarfile.open(path, "w:gz") as archive:
        for file, text in files.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return f"file:../{path.name}"


def test_four_worktrees_install_on_one_store_round_after_round(project, recipe):
    recipe("Dependency install")
    folders = [project.worktree(f"tree{number}") for number in range(4)]
    for round in range(ROUNDS):
        version = f"1.{round}.0"
        common = publish(project.folder, "common", version)
        for folder in folders:
            wanted = {"common": common, folder.name: publish(project.folder, folder.name, version)}
            (folder / "package.json").write_text(json.dumps({"dependencies": wanted}))
        all_pass([project.start(INSTALL, cwd=folder) for folder in folders])
        for folder in folders:
            locked = (folder / "pnpm-lock.yaml").read_text()
            assert locked == (folder / "node_modules/.pnpm/lock.yaml").read_text()
            packed = {f"{name}-{version}" for name in ("common", folder.name)}
            assert set(re.findall(r"file:\.\./(\S+?)\.tgz", locked)) == packed
            for name in ("common", folder.name):
                for number in range(20):
                    part = folder / f"node_modules/{name}/part{number}.js"
                    assert part.read_text() == f"exports.v = '{name} {version} {number}'"
    assert (project.executions, most_at_once(project)) == (4 * ROUNDS, 1)

    records = [(folder / "node_modules/.modules.yaml").read_text() for folder in folders]
    [store] = {json.loads(record)["storeDir"] for record in records}
    assert store.startswith(str(project.folder))
    all_pass([project.run(["pnpm", "store", "status"], cwd=folders[0])])
    assert project.run(["node", "-p", "require('common')"], cwd=folders[3]).out == (
        f"common {version} 19\n"
    )


def test_a_typecheck_waits_for_an_install_and_replays_its_errors(project, recipe):
    recipe("Typecheck", "Dependency install")
    project.write("src/main.ts", "export const answer: string = 42;")
    call = ["single-flight", "run", "typecheck"]
    project.hold()
    install = project.start(INSTALL).says("pnpm is done")
    callers = [project.start(call).says("waiting for") for _ in range(3)]
    assert "lock worktree:deps, held by install" in callers[0].err
    project.release()
    all_pass([install])
    for caller in callers:
        assert caller.finish().status != 0
        assert "TS2322" in caller.out
    again = project.run(call)
    assert (again.how, again.out, again.status) == ("reused", callers[0].out, callers[0].status)
    assert (starts(project), most_at_once(project)) == (["install", "exec"], 1)


def test_a_build_is_restored_in_another_worktree(project, recipe):
    recipe("Production build")
    other = project.worktree("two")
    callers = [project.run(["single-flight", "run", "build"], cwd=f) for f in (project.root, other)]
    all_pass(callers)
    assert [caller.how for caller in callers] == ["running", "reused"]
    assert "answer = 42" in (other / "dist/main.js").read_text()
