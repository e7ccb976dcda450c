"""`inputs = ["tsconfig:tsconfig.json"]`"""

import json
import os
import subprocess

import pytest

import node
from harness import need
from single_flight.model.errors import UsageError

HOW = {"inputs": ["tsconfig:tsconfig.json"]}
CONFIG = """\ufeff// A comment, "quoted".\r
{
  "extends": ["@acme/config", "./config/base"], /* two
  of them */
  "files": ["globals.d.ts"],
  "compilerOptions": {"rootDirs": ["src", "generated"], "outDir": "a//b,]",},
}
"""
BASE = {
    "include": ["../src", "${configDir}/app/**/[id]/*.tsx", "../later"],
    "compilerOptions": {
        "paths": {"@/*": ["../aliased/*"]},
        "typeRoots": ["../typings"],
        "types": ["*"],
    },
}
SHARED = {"module": "preserve", "resolveJsonModule": True, "lib": ["es5"], "jsx": "preserve"}
MAIN = """/// <reference path="../refs/a.d.ts" />
import a from "../lib/a.js"; import type { B } from '../lib/b'
import "@/side"; import data from "./data.json"; import "./routes"; import "member";
export * from /* why */
  "../lib/folder"
const lazy = import(`../.hidden/lazy`); import c = require("../dist/c");
"""
READ = """
    globals.d.ts src/main.ts src/deep/other.tsx app/x/[id]/page.tsx refs/a.d.ts lib/a.ts lib/b.d.ts
    lib/chain.ts aliased/side.ts src/data.json generated/routes.ts packages/member/out/types.d.ts
    lib/folder/index.ts .hidden/lazy.ts dist/c.d.ts typings/x/index.d.ts src/logs/ignored.ts
""".split()  # noqa: SIM905
SETTINGS = ["tsconfig.json", "config/base.json", "package.json", "packages/member/package.json"]
UNREAD = ["README.md", "src/style.css", "src/fixture.json", "lib/unused.ts", "app/x/i/page.tsx"]


@pytest.fixture
def tangle(project):
    for path in (*READ, *UNREAD):
        project.write(path, "{}")
    project.write(".gitignore", "dist\nout\nlogs\ngenerated\n.hidden\nnode_modules")
    project.write("tsconfig.json", CONFIG)
    project.write("config/base.json", json.dumps(BASE))
    project.write(
        "node_modules/@acme/config/tsconfig.json", json.dumps({"compilerOptions": SHARED})
    )
    project.write("package.json", "{}")
    project.write("packages/member/package.json", '{"types": "out/types.d.ts"}')
    (project.root / "node_modules/member").symlink_to("../packages/member")
    project.write("src/main.ts", MAIN)
    (project.root / "lib/a.ts").write_text('import "./chain"', encoding="utf-16")


def append(project, path):
    with open(project.root / path, "a") as file:
        file.write("  ")


def test_the_inputs_are_the_files_that_tsc_reads(keys, project, tangle):
    tsc = [need("node"), node.package("typescript") / "bin/tsc", "--listFilesOnly"]
    listed = subprocess.run(tsc, cwd=project.root, capture_output=True, text=True).stdout
    paths = [path for path in listed.splitlines() if path.startswith(f"{project.root}/")]
    assert {os.path.relpath(path, project.root) for path in paths} == set(READ), listed
    paths = [*READ, *SETTINGS, *UNREAD]
    counted = [path for path in paths if keys.after(lambda p=path: append(project, p), **HOW)]
    assert counted == [*READ, *SETTINGS]


def test_new_files_and_imports_are_followed(keys, project, tangle):
    def after(path, text=""):
        return keys.after(lambda: project.write(path, text), **HOW)

    assert after("later/new.ts") == "later/new.ts was added"
    assert after("lib/folder.ts") == "lib/folder.ts was added"  # It hides lib/folder/index.ts.
    assert "lib/unused.ts was added" in after("lib/chain.ts", 'import "./unused"; import "./soon"')
    assert after("lib/soon.ts") == "lib/soon.ts was added"
    assert keys.read(**HOW).digest == keys.from_scratch(**HOW).digest


@pytest.mark.parametrize("given", [{"extensions": [".foo"]}, {}], ids=["listed", "default"])
def test_what_a_content_mapper_may_read_counts(keys, project, given):
    manifest = {} if given else {"typescript": {"contentMapper": {"extensions": [".foo"]}}}
    project.write("node_modules/mapper/package.json", json.dumps(manifest))
    project.write("base.json", json.dumps({"contentMappers": [{"package": "mapper"} | given]}))
    project.write("tsconfig.json", '{"extends": "./base", "include": ["src"]}')
    project.write("src/main.ts", 'import "../lib/b.foo"')
    project.write(".gitignore", "*.foo\n*.log\nnode_modules")
    paths = ["src/a.foo", "lib/b.foo", "mapper.toml", "src/a.log", "src/.cache/a"]
    assert [p for p in paths if keys.after(lambda p=p: project.write(p, ""), **HOW)] == paths[:4]


def test_references_count_with_what_they_built(keys, project):
    project.write("tsconfig.json", '{"files": [], "references": [{"path": "core"}]}')
    config = {"include": ["src"], "references": [{"path": ".."}]}
    project.write("core/tsconfig.json", json.dumps(config | {"compilerOptions": {"outDir": "out"}}))
    paths = ["core/src/a.ts", "core/out/a.d.ts", "core/script.ts", "a.ts"]
    assert [p for p in paths if keys.after(lambda p=p: project.write(p, ""), **HOW)] == paths[:2]
    assert not keys.after(lambda: append(project, paths[1]), outputs=["core/out"], **HOW)


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": '{"imports": {"#a": "./lib/a.ts"}}', "src/a.ts": 'import "#a"'},
        {"package.json": '{"name": "me", "exports": "./lib/a.ts"}', "src/a.ts": 'import "me"'},
        {
            ".pnp.cjs": '"name": "lib",\\\n "reference": "workspace:lib"\\\n',
            "src/a.ts": 'import "lib/sub"',
        },
        {"tsconfig.json": '{"extends": "in-a-zip", "include": ["src"]}'},
        {"tsconfig.json": "// Nothing."},
        {
            "tsconfig.json": '{"include": ["src"], "compilerOptions": {"baseUrl": "lib"}}',
            "src/a.ts": 'import "a"',
        },
    ],
    ids=["imports", "own name", "plug'n'play", "unknown base", "no include", "baseUrl"],
)
def test_other_ways_to_a_file(keys, project, files):
    for path, text in ({"tsconfig.json": '{"include": ["src"]}', "lib/a.ts": ""} | files).items():
        project.write(path, text)
    assert keys.after(lambda: append(project, "lib/a.ts"), **HOW) == "lib/a.ts changed"
    assert keys.after(lambda: append(project, "input.txt"), **HOW) == ""


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "tsconfig.json does not exist"),
        (b'/*\n*/\n{"include" []}', "not valid JSON: .* line 3"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"[]", "must hold an object"),
        (b'{"include": "src"}', "include must be a list"),
        (b'{"references": ["a"]}', "wrong type"),
        (b'{"compilerOptions": {"types": 1}}', "wrong type"),
        (b'{"extends": "./tsconfig.json"}', "extends itself"),
    ],
)
def test_a_bad_tsconfig_is_an_error_that_names_the_cause(keys, project, content, said):
    if content:
        (project.root / "tsconfig.json").write_bytes(content)
    with pytest.raises(UsageError, match=said):
        keys.read(**HOW)
