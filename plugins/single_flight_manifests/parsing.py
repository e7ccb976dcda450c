"""Reads each kind of manifest. One that does not parse names nothing: its launcher refuses it."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, TypedDict
lazy from urllib.parse import unquote

_TABLES = re.compile(r"dependencies|sources|packages|patch|replace|dependency-groups")
# A requirement's URL, as pip, PDM and Hatch write it.
_URL = re.compile(r"(?:file:(?://)?(?:/?\$\{PROJECT_ROOT\}/)?|\{root:uri\}/)([^\s;#]+)")
_NODE_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


class Manifest(TypedDict):
    name: str
    paths: list[str]  # The dependencies that it gives by their place.
    names: list[str]  # Those that may be members of its workspace.
    members: list[str]  # Globs, if it is the root of a workspace.
    offered: dict[str, str]  # The place of each dependency that members may inherit.


def _empty() -> Manifest:
    return Manifest(name="", paths=[], names=[], members=[], offered={})


def toml_manifest(data: bytes) -> Manifest:
    found = _empty()
    try:
        leaves = list(_leaves(tomllib.loads(data.decode("utf-8-sig")), ()))
    except ValueError:
        return found
    for keys, value in leaves:
        is_dependency = any(map(_TABLES.search, keys[:-1]))
        if value is True and is_dependency and keys[-1] == "workspace":
            found["names"].append(keys[-2])
        elif not isinstance(value, str):
            continue
        elif keys == ("project", "name"):
            found["name"] = value
        elif "workspace" in keys and "members" in keys and keys[-1] in ("members", "path"):
            # Hatch installs every member, where uv installs those that are asked for.
            found["members" if "uv" in keys or keys[0] == "workspace" else "paths"].append(value)
        elif keys[:2] == ("workspace", "dependencies") and keys[-1] == "path":
            found["offered"][keys[-2]] = value
        elif is_dependency and keys[-1] == "path":
            found["paths"].append(value)
        elif any(map(_TABLES.search, keys)) and (url := _URL.search(value)):
            found["paths"].append(unquote(url[1]))
    return found


def _leaves(value: object, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, keys)
    else:
        yield keys, value


def node_manifest(data: bytes) -> Manifest:
    found = _empty()
    try:
        fields: Any = json.loads(data)
    except ValueError:
        return found
    for keys, value in _leaves(fields, ()):
        if not (keys and isinstance(value, str)):
            continue
        if keys == ("name",):
            found["name"] = value
        elif keys in (("workspaces",), ("workspaces", "packages")):
            found["members"].append(value)
        elif keys[0] in (*_NODE_TABLES, "resolutions", "overrides"):
            if path := re.match(r"(?:file|link|portal):(.+)|(?:workspace:)?(\.\.?/.*)", value):
                found["paths"].append(path[1] or path[2])
            elif keys[0] in _NODE_TABLES:
                alias = re.match(r"workspace:(@?[^@]+)@", value)
                found["names"].append(alias[1] if alias else keys[-1])
    return found


def pnpm_members(data: bytes) -> list[str]:
    """The list under `packages`, in either of YAML's styles."""
    text = re.sub(r"(?m)(^|\s)#.*", "", data.decode("utf-8-sig", "replace"))
    block = re.search(r"""(?ms)^["']?packages["']?:(.*?)(?=^\w|\Z)""", text)
    items = re.findall(r""""(.+?)"|'(.+?)'|([^\s,\[\]-][^\r\n,\]]*)""", block[1] if block else "")
    return ["".join(item).strip() for item in items]


def go_paths(data: bytes) -> list[str]:
    """The folders after `use` and `=>`. No module's name starts with a dot or a slash."""
    text = re.sub(r"(?m)(^|\s)//.*", "", data.decode("utf-8-sig", "replace"))
    found = re.findall(r'"([./][^"]*)"|(?<![^\s(>])([./][^\s)]*)', text)
    return ["".join(path) for path in found]
