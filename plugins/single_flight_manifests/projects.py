"""Follows the local dependencies of the projects around a call, at any depth."""

import os
from collections.abc import Callable, Iterable

from single_flight import api
lazy from single_flight_manifests.dependencies import Dependencies

_FILES = """
    pyproject.toml setup.py setup.cfg .python-version uv.lock uv.toml poetry.lock poetry.toml
    pdm.lock pdm.toml Pipfile Pipfile.lock pixi.toml pixi.lock hatch.toml
    Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml .cargo/config.toml
    go.mod go.sum go.work go.work.sum vendor/modules.txt
    package.json package-lock.json npm-shrinkwrap.json .npmrc pnpm-lock.yaml pnpm-workspace.yaml
    yarn.lock .yarnrc.yml bun.lock bun.lockb bunfig.toml
"""
_GLOBS = ("requirements*.txt", "pylock*.toml", "*.py.lock")


def facts_of(call: api.Call, folders: list[str]) -> api.Facts:
    """`folders` are those of the call and its inputs, with each above them in the worktree."""
    inputs, root = call.options.inputs, call.root
    # `tsconfig:` follows imports into the workspace, which is more exact than any manifest.
    members = not inputs or not all(entry.startswith("tsconfig:") for entry in inputs)

    def scan(memo: api.Memo) -> list[list[str]]:
        reader = Dependencies(memo, root, members)
        source = [
            *_follow(reader.python, folders, reader.nearest(call.folder, "pyproject.toml")),
            *_follow(reader.rust, folders, reader.nearest(call.folder, "Cargo.toml")),
            *_follow(reader.go, folders, reader.nearest(call.folder, "go.mod")),
        ]
        built = _follow(reader.node, folders, reader.nearest(call.folder, "package.json"))
        source, built = ([*filter(reader.is_package, paths)] for paths in (source, built))
        if not inputs:  # The worktree counts already.
            return [source, built, []]
        files = [os.path.join(folder, name) for folder in folders for name in _FILES.split()]
        files += [path for folder in folders for path in _matching(folder, memo)]
        return [source, built, [*filter(memo.watch, files)]]

    name = ["manifests", call.folder, folders, bool(inputs), members]
    source, built, files = call.keys.memoize(name, scan)
    values: dict[str, str] = {}
    for folder in (*source, *built):
        values |= call.keys.linked(folder, built=folder in built).values
    inside = [path for path in (*source, *built) if inputs and api.within(path, root)]
    archives = [path for path in (*source, *built) if os.path.isfile(path)]
    return api.Facts({**values, **call.keys.include([*files, *inside, *archives]).values})


def _follow(read: Callable[[str], Iterable[str]], folders: list[str], own: str) -> list[str]:
    """The task's `own` package is left out, as `inputs` has the last word on it."""
    packages: set[str] = set()
    pending = list(folders)
    while pending:
        new = {os.path.realpath(path) for path in read(pending.pop())} - packages - {own}
        packages |= new
        pending += new
    return sorted(packages)


def _matching(folder: str, memo: api.Memo) -> list[str]:
    ends = [glob.split("*") for glob in _GLOBS]
    names = memo.names(folder)
    return [f"{folder}/{n}" for n in names for a, z in ends if n.startswith(a) and n.endswith(z)]
