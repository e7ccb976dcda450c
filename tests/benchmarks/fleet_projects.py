"""The two projects of a fleet's day: their tasks, the failures to plant, and their trees."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from history import Clone
from tools import UV

GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
TREES = ("shared", "worktree1", "worktree2", "worktree3", "judge")
# Dependencies are installed once, so what declares them stays as the last commit has it.
PINNED = ("package.json", "pnpm-*", ".npmrc", "tsconfig.json", "pyproject.toml", "uv.lock", "*.gif")
IGNORED = "node_modules .venv .turbo .nx .wireit .task .single-flight"


class Task(NamedTuple):
    folder: str
    name: str
    command: str
    sources: tuple  # Only for wireit and go-task, which have no set-up and no default.
    needs: tuple = ()
    outputs: tuple = ()


class Project(NamedTuple):
    last: str
    manager: str  # It runs the package scripts.
    checks: dict
    plants: dict  # For a check, a file and the line that makes the check fail.
    tests: str  # A glob.
    usual_test: str  # For a commit that has no test of its own.

    @property
    def tasks(self):
        named = [task for tasks in self.checks.values() for task in tasks]
        return with_needs(named)


def with_needs(tasks):
    return list(dict.fromkeys(each for task in tasks for each in (*task.needs, task)))


# Collecting that file's 31,000 deselected stress tests takes as long as the rest of the suite.
_PYTEST = (
    "pytest -q -Wignore::pytest.PytestRemovedIn10Warning --ignore=tests/test_stream_lifecycle.py"
)
_PYTHON = ("src/**/*.py", "tests/**/*.py", "pyproject.toml")
_PACKAGE = ("src/**/*", "test/**/*", "__mocks__/*", "*.ts", "*.json")
_WORKSPACE = ("packages/*/src/**/*", "packages/*/test/**/*", "examples/*/*.ts", "*.json")
_BUILD = Task("packages/core", "build", "unbuild", ("src/**/*", "*.ts", "*.json"), (), ("dist/**",))
PROJECTS = {
    "click": Project(
        last="2c8cd3ac",
        manager="npm",
        checks={
            "lint": [Task(".", "lint", "ruff check --no-fix", _PYTHON)],
            "types": [Task(".", "types", "mypy", _PYTHON)],
            "suite": [Task(".", "test", _PYTEST, _PYTHON)],
        },
        plants={
            "lint": ("src/click/formatting.py", "import os"),
            "types": ("src/click/globals.py", 'planted: int = "text"'),
            "suite": ("src/click/shell_completion.py", 'globals()["split_arg_string"] = str.split'),
        },
        tests="tests/**/test_*.py",
        usual_test="tests/test_basic.py",
    ),
    "clack": Project(
        last="adb6af9",
        manager="pnpm",
        checks={
            "lint": [Task(".", "lint", "biome lint", _WORKSPACE)],
            "types": [Task(".", "types", "tsc --noEmit", _WORKSPACE)],
            "suite": [
                Task("packages/core", "test", "vitest run", _PACKAGE),
                Task("packages/prompts", "test", "vitest run", _PACKAGE, (_BUILD,)),
            ],
        },
        plants={
            "lint": ("packages/prompts/src/note.ts", "debugger;"),
            "types": ("packages/core/src/utils/string.ts", "export const planted: number = 'a';"),
            "suite": ("packages/prompts/src/log.ts", "log.step = log.info;"),
        },
        tests="packages/*/test/**/*.test.ts",
        usual_test="packages/core/test/utils.test.ts",
    ),
}


def git(root, *words):
    return subprocess.check_output([*GIT, *words], cwd=root)


def update_json(path, change):
    content = json.loads(path.read_text()) if path.exists() else {}
    change(content)
    path.write_text(json.dumps(content, indent=2) + "\n")


def prepare(project, source, folder, tools):
    """Makes a repository of the last commit, with worktrees, each with its own dependencies."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    clone, shared = Clone(source, folder), folder / "shared"
    clone.run("git", "checkout", "-q", project.last)
    shutil.copytree(clone.root, shared, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    with (shared / ".gitignore").open("a") as file:
        file.write("\n".join(["", *IGNORED.split(), ""]))
    if project.manager == "pnpm":
        write_scripts(project, shared)  # Its own lint script rewrites files.
    for words in ("init -q", "add -A", "commit -qm base", "tag base"):
        git(shared, *words.split())
    for name in TREES:
        root = folder / name
        if root != shared:
            git(shared, "worktree", "add", "-q", "-b", name, root)
        if project.manager == "pnpm":
            clone.run(tools / "bin/pnpm", "install", "--frozen-lockfile", folder=root)
        else:
            clone.run(*UV, "venv", "-p", sys.executable, ".venv", folder=root)
            packages = ["--compile-bytecode", "-e", ".", "mypy", "pytest", "ruff"]
            clone.run(*UV, "pip", "install", "-p", ".venv", *packages, folder=root)
        for program in {task.command.split()[0] for task in project.tasks}:
            for pattern in (".venv/bin", "node_modules/.bin", "packages/*/node_modules/.bin"):
                for path in root.glob(f"{pattern}/{program}"):
                    _count_starts(path, folder / "count")


def write_scripts(project, root):
    for task in project.tasks:
        update_json(
            root / task.folder / "package.json",
            lambda manifest, t=task: manifest.setdefault("scripts", {}).update({t.name: t.command}),
        )


def _count_starts(path, count):
    """The programs count their own starts, so no tool is asked what it ran."""
    first, _, rest = path.read_bytes().partition(b"\n")
    line = f'echo >> "{count}"'
    if not first.startswith(b"#!"):
        path.rename(f"{path}-itself")
        first, rest = b"#!/bin/sh", b'exec "$0-itself" "$@"\n'
    elif b"python" in first:
        line = f"with open({str(count)!r}, 'a') as count: count.write('\\n')"
    path.unlink(missing_ok=True)  # It may be a hard link into the installer's cache.
    path.write_bytes(b"\n".join([first, line.encode(), rest]))
    path.chmod(0o755)


class History:
    """The real commits, as edits."""

    def __init__(self, project, folder):
        self.project, self.root = project, folder / "project"
        self.paths = ["--", ".", *(f":(exclude,glob)**/{name}" for name in PINNED)]

    def commits(self, count):
        """The last so many that change more than what is pinned, oldest first."""
        words = ["log", "--first-parent", "--reverse", f"-{count}", "--format=%H"]
        return git(self.root, *words, self.project.last, *self.paths).decode().split()

    def changes(self, old, new):
        """Each file's new content, or None if it is deleted."""
        words = ["diff", "--name-status", "--no-renames", "-z", old, new, *self.paths]
        fields = git(self.root, *words).decode().split("\0")
        return {
            path: None if kind == "D" else git(self.root, "show", f"{new}:{path}")
            for kind, path in zip(fields[:-1:2], fields[1::2], strict=True)
        }

    def test_of(self, commit):
        """The test file that it changes, or else that of a file that it changes."""
        changed = [Path(path) for path in self.changes(f"{commit}^", commit)]
        files = git(self.root, "ls-tree", "-r", "--name-only", commit).decode().splitlines()
        tests = [path for path in map(Path, files) if path.full_match(self.project.tests)]
        stems = {path.stem for path in changed if "src" in path.parts}
        own = [test for test in tests if test in changed]
        near = [t for t in tests if t.stem.removeprefix("test_").removesuffix(".test") in stems]
        return str([*own, *near, self.project.usual_test][0])
