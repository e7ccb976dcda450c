"""Node workspaces, builds, and the tools that read or copy a project's scripts."""

import json
import sys
import tomllib

import pytest

import node
from harness import need

SHARED = "--lock=worktree:deps:shared"


def scripts(scratch, folder="."):
    return json.loads(scratch.read(f"{folder}/package.json"))["scripts"]


def workspace(scratch, root, members):
    scratch.write({"package.json": {"workspaces": ["libs/*", "!libs/old"], "scripts": root}})
    for name, needs in {"a": {}, "b": {"a": "*"}, "c": {}, "old": {}}.items():
        fields = {"name": name, "dependencies": needs, "scripts": members}
        scratch.write({f"libs/{name}/package.json": fields, f"libs/{name}/index.js": ""})


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, scripts also get inputs")
def test_one_init_covers_a_workspace(scratch):
    workspace(scratch, {"test": "npm test --workspaces"}, {"test": "jest", "ship": "./ship"})
    scratch.write({"libs/template/package.json": {"scripts": {"test": "jest"}}})
    scratch.env["SINGLE_FLIGHT_LEARN"] = "1"
    said = scratch.adopt()
    wrapped = f"node ../../single-flight-run --name=libs/b/test --reuse {SHARED} -- jest"
    assert [scripts(scratch, f"libs/{name}")["test"] for name in ("b", "old")] == [wrapped, "jest"]
    assert "since it may be copied out of the project: libs/template\n" in said
    assert "since it only calls other scripts: test\n" in said
    assert "since init cannot tell what it does: ship\n" in said
    assert {path.name for path in scratch.files() if "libs" in path.parts} == {
        "index.js",
        "package.json",
    }
    assert "nothing to change" in scratch.init("--yes").stderr


def test_without_learning_a_package_depends_on_all_but_unrelated_members(project, scratch):
    need("npm")
    scratch.env["SINGLE_FLIGHT_LEARN"] = "0"
    workspace(scratch, {}, {"test": "jest"})
    scratch.program("node_modules/.bin/jest", "true")
    scratch.adopt()
    hows = []
    for edited in ("libs/b/index.js", "libs/c/index.js", "libs/a/index.js", "jest.config.js"):
        scratch.write({edited: "// Edited."})
        hows.append(project.run(["npm", "test", "-s"], cwd=scratch.path / "libs/b").how)
    assert hows == ["running", "reused", "running", "running"]


def test_what_turbo_prune_copies_needs_nothing_else(scratch):
    workspace(scratch, {"build": "turbo run build"}, {"build": "./build"})
    scratch.write({"turbo.json": {"tasks": {"build": {"outputs": ["out/**", "!out/cache/**"]}}}})
    assert "would leave single-flight-run behind: build" in scratch.adopt()
    assert scripts(scratch) == {"build": "turbo run build"}
    assert scripts(scratch, "libs/a")["build"].startswith("node single-flight-run ")
    assert (scratch.path / "libs/a/single-flight-run").exists()
    rules = tomllib.loads(scratch.read("single-flight.toml"))["guard"]
    assert rules["npm run build"]["exclude"] == ["**/out"]


def test_a_call_of_nx_excludes_what_it_builds(scratch):
    workspace(scratch, {"build": "nx run-many -t build"}, {})
    scratch.write({"nx.json": {"targetDefaults": {"build": {"outputs": ["{projectRoot}/lib"]}}}})
    scratch.adopt()
    assert '"--exclude=**/lib" -- nx run-many' in scripts(scratch)["build"]


def test_scripts_that_run_without_the_shim_stay_plain(scratch):
    plain = {"build": "npm run types && vite build", "types": "tsc --noEmit"}
    plain |= {"postinstall": "npm run compile", "compile": "tsc"}
    scratch.write({"package.json": {"scripts": plain | {"test": "jest"}}})
    scratch.write({"Dockerfile": "COPY package.json .\n# npm test\nRUN npm ci && npm run build\n"})
    scratch.adopt()
    assert {name for name, text in scripts(scratch).items() if "single-flight" in text} == {"test"}
    assert f"--reuse {SHARED} -- npm run types`" in scratch.hook("npm run types").stderr


def test_knip_still_finds_the_command_in_a_script(scratch):
    fields = {"scripts": {"types": "tsc --noEmit"}, "devDependencies": {"knip": "*"}}
    scratch.write({"package.json": fields})
    scratch.adopt()
    assert scripts(scratch)["plain:types"] == "tsc --noEmit"
    assert "nothing to change" in scratch.init("--yes").stderr


def test_options_follow_from_the_package(scratch):
    expected = {
        "rimraf dist && tsup": f"--outputs=dist {SHARED}",
        "vite build --outDir site": f"--outputs=site {SHARED}",
        "next build": f'--outputs=.next "--outputs=!.next/cache" {SHARED}',
        "vite build": "",
        "tsup && ./copy": "",
        "babel a -d src": "",
        "jest": "--lock=repo:db",
    }
    given = {f"build:{at}": script for at, script in enumerate(expected)}
    scratch.write({"package.json": {"scripts": given, "dependencies": {"pg": "*"}}})
    scratch.write({"vite.config.js": "export default {build: {outDir: 'www'}}", "src/a.js": ""})
    scratch.adopt()
    starts = (text.replace("--shell", "--").split(" -- ")[0] for text in scripts(scratch).values())
    assert [" ".join(start.split()[3:]) for start in starts] == list(expected.values())


@pytest.mark.parametrize("emits", [{"outDir": "lib", "rootDir": "src"}, {"noEmit": True}])
def test_a_typescript_build_is_reused(project, scratch, emits):
    node.provide(project, "typescript")
    options = {"lib": ["es5"], "types": [], "skipLibCheck": True, **emits}
    scratch.write({"package.json": {"scripts": {"build": "tsc -b"}}, "app/src/a.ts": "let a = 1;"})
    scratch.write({"tsconfig.json": {"files": [], "references": [{"path": "app"}]}})
    scratch.write(
        {"app/tsconfig.json": {"compilerOptions": options}, ".gitignore": "*.tsbuildinfo"}
    )
    scratch.adopt()
    call = ["npm", "run", "build"]
    assert project.run(call, cwd=scratch.path).status == 0
    built = {path for path in scratch.files() if path.suffix == ".js"}
    for path in built:
        path.unlink()
        path.parent.rmdir()
    assert project.run(call, cwd=scratch.path).how == "reused"
    assert all(path.exists() for path in built)
