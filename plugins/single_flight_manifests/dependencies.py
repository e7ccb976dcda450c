"""The packages on this machine that the project in a folder depends on directly."""

import functools
import os
import re
from collections.abc import Iterable, Iterator

lazy from wcmatch import glob

from single_flight import api
from single_flight_manifests import MANIFESTS
from single_flight_manifests.parsing import go_paths, node_manifest, pnpm_members, toml_manifest

_PYTHON = ("pyproject.toml", "pixi.toml", "Pipfile", "hatch.toml")


class Dependencies:
    def __init__(self, memo: api.Memo, root: str, node_members: bool) -> None:
        self._memo = memo
        self._root = root
        self._follows_node_members = node_members
        self._node_members = functools.cache(self._find_node_members)

    def is_package(self, path: str) -> bool:
        """A manifest among a project's test data can name any folder, however large."""
        manifests = (f"{path}/{name}" for name in (*MANIFESTS, "setup.py"))
        return (
            api.within(path, self._root)
            or os.path.isfile(path)
            or any(map(self._memo.watch, manifests))
        )

    def nearest(self, folder: str, manifest: str) -> str:
        return next((up for up in self._above(folder) if self._memo.watch(f"{up}/{manifest}")), "")

    def python(self, folder: str) -> Iterator[str]:
        for name in _PYTHON:
            manifest = self._memo.parse(f"{folder}/{name}", toml_manifest)
            yield from self._expand(folder, manifest["paths"])
            wanted = set(map(_normalised, manifest["names"]))
            for up in self._above(folder) if wanted else ():
                globs = self._memo.parse(f"{up}/pyproject.toml", toml_manifest)["members"]
                for member in (up, *self._expand(up, globs)):
                    project = self._memo.parse(f"{member}/pyproject.toml", toml_manifest)
                    if _normalised(project["name"]) in wanted:
                        yield member

    def rust(self, folder: str) -> Iterator[str]:
        manifest = self._memo.parse(f"{folder}/Cargo.toml", toml_manifest)
        yield from self._expand(folder, manifest["paths"])
        for up in self._above(folder) if manifest["names"] else ():
            offered = self._memo.parse(f"{up}/Cargo.toml", toml_manifest)["offered"]
            yield from self._expand(up, [offered[n] for n in manifest["names"] if n in offered])

    def go(self, folder: str) -> Iterator[str]:
        for name in ("go.mod", "go.work"):
            yield from self._expand(folder, self._memo.parse(f"{folder}/{name}", go_paths))

    def node(self, folder: str) -> Iterator[str]:
        manifest = self._memo.parse(f"{folder}/package.json", node_manifest)
        yield from self._expand(folder, manifest["paths"])
        if self._follows_node_members and manifest["names"]:
            for members in map(self._node_members, self._above(folder)):
                yield from (members[name] for name in manifest["names"] if name in members)

    def _find_node_members(self, folder: str) -> dict[str, str]:
        globs = self._memo.parse(f"{folder}/package.json", node_manifest)["members"]
        globs = [*globs, *self._memo.parse(f"{folder}/pnpm-workspace.yaml", pnpm_members)]
        members = [folder, *self._expand(folder, globs)] if globs else []
        return {self._memo.parse(f"{m}/package.json", node_manifest)["name"]: m for m in members}

    def _above(self, folder: str) -> list[str]:
        """A package outside the worktree may be a member of a workspace of its own."""
        inside = api.within(folder, self._root)
        return [up for up in api.ancestors(folder) if not inside or api.within(up, self._root)]

    def _expand(self, folder: str, globs: Iterable[str]) -> Iterator[str]:
        """What exists of some paths and globs. Each folder that is searched is noted."""
        for written in globs:
            yield from self._matches("/" if written[:1] == "/" else folder, written.split("/"))

    def _matches(self, path: str, parts: list[str]) -> Iterator[str]:
        if not parts:
            if self._memo.watch(path):
                yield path
        elif not re.search(r"[*?\[{]", parts[0]):
            yield from self._matches(os.path.join(path, parts[0]), parts[1:])
        else:
            if deep := parts[0] == "**":
                yield from self._matches(path, parts[1:])
            for name in self._memo.names(path):
                inner = os.path.join(path, name)
                if name[0] == "." or name == "node_modules" or not os.path.isdir(inner):
                    continue
                if deep and not os.path.islink(inner):
                    yield from self._matches(inner, parts)
                elif not deep and _fits(name, parts[0]):
                    yield from self._matches(inner, parts[1:])


def _fits(name: str, pattern: str) -> bool:
    return pattern in ("*", name) or glob.globmatch(name, pattern, flags=glob.BRACE)


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
