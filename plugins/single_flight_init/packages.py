"""Finds the packages of a Node project, and what their scripts call."""

import glob
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from single_flight import api
from single_flight_init import json_edit, kinds, shim
from single_flight_init.document import Document
from single_flight_init.plan import Plan
from single_flight_manifests.parsing import node_manifest, pnpm_members

# These run a script in many packages.
ORCHESTRATORS = ("lerna", "nx", "turbo")
_SCRIPT_RUNNERS = (*kinds.MANAGERS, *ORCHESTRATORS, "npm-run-all", "npm-run-all2", "run-p", "run-s")


class Package(NamedTuple):
    folder: Path
    document: Document
    fields: dict[str, Any]
    scripts: dict[str, str]

    @property
    def dependencies(self) -> set[str]:
        tables = (self.fields.get(name) for name in ("dependencies", "devDependencies"))
        return {name for table in tables if isinstance(table, dict) for name in table}

    def commands(self, script: str) -> list[list[str]]:
        return shim.unwrapped(self.scripts[script], self.scripts)


def find(plan: Plan) -> list[Package]:
    """The project's own package first, and then the members of its workspace."""
    own = read(plan, plan.folder)
    members: set[Path] = set()
    for pattern in member_patterns(plan):
        found = set(_holding_packages(plan.folder, Path(pattern.removeprefix("!")).parts))
        members = members - found if pattern.startswith("!") else members | found
    # A submodule is another project, and a link may lead anywhere.
    ours = (each for each in members if api.find_root(str(each), str(each)) == str(plan.root))
    inside = (each for each in ours if each == each.resolve() and plan.folder in each.parents)
    return [own, *(read(plan, folder) for folder in sorted(inside))]


def member_patterns(plan: Plan) -> list[str]:
    package, settings = (plan.folder / name for name in ("package.json", "pnpm-workspace.yaml"))
    patterns = node_manifest(plan.open(package).text.encode())["members"]
    patterns += pnpm_members(plan.open(settings).text.encode())
    return [pattern for pattern in patterns if pattern.strip("./")]


def read(plan: Plan, folder: Path) -> Package:
    document = plan.open(folder / "package.json")
    fields = json_edit.load(document)
    scripts = fields.get("scripts", {})
    if not isinstance(scripts, dict):
        raise document.refusal("scripts must be an object")
    texts = {name: text for name, text in scripts.items() if isinstance(text, str)}
    return Package(folder, document, fields, texts)


def _holding_packages(folder: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    """Python's own `**` would search every node_modules."""
    if not parts:
        yield from [folder] if (folder / "package.json").is_file() else []
        return
    deep = parts[0] == "**"
    if deep:
        yield from _holding_packages(folder, parts[1:])
    for name in glob.glob(parts[0], root_dir=folder):
        if name != "node_modules" and not (folder / name).is_symlink():
            yield from _holding_packages(folder / name, parts if deep else parts[1:])


def called(argv: list[str], names: Iterable[str]) -> set[str]:
    """Those of the scripts that a command may run."""
    program, *words = api.innermost(argv)
    if api.program_name(program) not in _SCRIPT_RUNNERS and words[:1] != ["--run"]:
        return set()
    patterns = [part for word in words for part in re.split("[=,#]", word)]
    return {name for name in names if any(fnmatchcase(name, each) for each in patterns)}


def reached(packages: list[Package], scripts: set[str]) -> set[str]:
    """The scripts, and all that they may lead to in any package."""
    names = {name for package in packages for name in package.scripts}
    found: set[str] = set()
    while new := (scripts & names) - found:
        found |= new
        scripts = {f"{when}{name}" for name in new for when in ("pre", "post")}
        for package in packages:
            for name in new & package.scripts.keys():
                for argv in package.commands(name):
                    scripts |= called(argv, names)
    return found
