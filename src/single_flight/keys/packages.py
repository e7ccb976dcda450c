"""The Python packages that are installed where a call will look."""

import json
import os
import re
import site
import sys
from collections.abc import Callable, Iterable
lazy from urllib.parse import unquote

from single_flight.keys.programs import Programs
from single_flight.model.call import Call, Function
from single_flight.model.key import Facts
from single_flight.system.paths import ancestors
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_OURS = "single_flight"


def package_folders(call: Call, found: Programs, programs: Iterable[str]) -> list[str]:
    """`programs` are the paths of those that the call names."""
    python = found.resolve("python") or found.resolve("python3")
    projects = [*ancestors(call.folder), *map(os.path.dirname, call.keys.find("pyproject.toml"))]
    local = (".venv", "venv", *filter(None, [call.env.get("UV_PROJECT_ENVIRONMENT")]))
    virtual = [_prefix(path) for each in programs for path in (each, os.path.realpath(each))]
    virtual += [os.path.join(folder, name) for folder in projects for name in local]
    prefixes = [call.env.get("VIRTUAL_ENV"), call.env.get("CONDA_PREFIX")]
    prefixes += [prefix for prefix in virtual if _is_virtual(prefix)]
    if python:
        prefixes += [_prefix(python)] if _is_virtual(_prefix(python)) else _global(call, python)
    folders = [f for prefix in dict.fromkeys(prefixes) if prefix for f in _site_packages(prefix)]
    if isinstance(call.work, Function):
        folders += [*site.getsitepackages(), site.getusersitepackages()]
    paths = filter(None, call.env.get("PYTHONPATH", "").split(os.pathsep))
    return [*folders, *(os.path.join(call.folder, path) for path in paths)]


def python_packages(call: Call, folders: list[str], workspace: Workspace) -> list[Facts]:
    facts = _packages_in(folders, workspace.relative)
    return [facts, *map(call.keys.linked, _editable(facts.watch))]


def _packages_in(folders: list[str], relative: Callable[[str], str]) -> Facts:
    values: dict[str, str] = {}
    watch = []
    for folder in dict.fromkeys(map(os.path.realpath, folders)):
        prefix = re.sub(r"(/lib(/[^/]+)?/|[/\\]Lib[/\\])site-packages$", "", folder)
        found = {}
        for entry in sorted(state.names(folder)):
            stem, _, kind = entry.rpartition(".")
            if kind in ("dist-info", "egg-info", "egg-link"):
                name, _, version = stem.partition("-")
                watch.append(f"{folder}/{entry}")
                found[name] = (version or "installed") + _build(watch[-1])
        if made := re.search(rb"(?m)^version\w* *= *(\S+)", state.read(f"{prefix}/pyvenv.cfg")):
            found["Python"] = made[1].decode(errors="replace")
        # One package can be in several places, and a change to any of them must show.
        where = f" in {relative(prefix).removeprefix('<worktree>/')}" if values else ""
        values |= {name + where: version for name, version in found.items()}
    return Facts(values, watch)


def _prefix(program: str) -> str:
    return os.path.dirname(os.path.dirname(program))


def _is_virtual(prefix: str) -> bool:
    return os.access(f"{prefix}/pyvenv.cfg", os.F_OK)


def _global(call: Call, python: str) -> list[str]:
    """Where `pip install` may put a package when no virtualenv is active."""
    prefix = _prefix(python)
    user = call.env.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")
    found = [prefix, _prefix(os.path.realpath(python)), f"{prefix}/local", user]
    homes = [os.path.expanduser("~/Library/Python")] if sys.platform == "darwin" else []
    if sys.platform == "win32":
        found.append(os.path.dirname(python))
        homes.append(call.env.get("PYTHONUSERBASE") or os.path.expandvars("$APPDATA/Python"))
    if os.path.basename(os.path.dirname(python)) == "shims":  # It may start any of the versions.
        homes += [f"{prefix}/versions", f"{prefix}/installs/python"]
    return found + [f"{home}/{name}" for home in homes for name in sorted(state.names(home))]


def _site_packages(prefix: str) -> list[str]:
    versions = [name for name in sorted(state.names(f"{prefix}/lib")) if name.startswith("py")]
    folders = [f"lib/{name}/{kind}-packages" for name in versions for kind in ("site", "dist")]
    folders += ["Lib/site-packages", "site-packages"]
    return [path for end in folders if os.path.isdir(path := f"{prefix}/{end}")]


def _origin(metadata: str) -> bytes:
    path = f"{metadata}/direct_url.json"
    return state.read(path) if os.access(path, os.F_OK) else b""


def _editable(installed: Iterable[str]) -> Iterable[str]:
    """The folders of the projects that were installed with `pip install -e`."""
    for metadata in installed:
        ours = os.path.basename(metadata).startswith(f"{_OURS}-")
        if not ours and re.search(rb'"editable": *true', origin := _origin(metadata)):
            path = json.loads(origin)["url"].removeprefix("file://")
            if "%" in path:
                path = unquote(path)
            yield path[1:] if os.path.splitdrive(path[1:])[0] else path  # file:///C:/


def _build(metadata: str) -> str:
    """A package installed from a path or a URL can change without its version doing so."""
    origin = _origin(metadata)
    if not origin or re.search(rb'"editable": *true', origin):
        return ""
    rows = state.read(f"{metadata}/RECORD").splitlines()
    code = [row for row in rows if b".dist-info/" not in row and not row.startswith(b"..")]
    return f" (build {state.digest(b''.join(sorted(code)))[:8]})"
