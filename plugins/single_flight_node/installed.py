"""The packages that are installed where a call may look, as facts for its key."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from single_flight import api
lazy from single_flight_node.patches import patched_packages

# Each manager's own record of an install. It tells apart two builds that have one version.
_RECORDS = (".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml")
_BUN_STORE = ".bun"


def installed_packages(call: api.Call, places: list[str]) -> api.Facts:
    """`places` are `node_modules` folders and Plug'n'Play maps, the nearest first."""

    found = call.keys.memoize(["node 3", places], lambda m: _PackageScan(m, call.root).of(places))
    values = found["values"]
    for folder in found["linked"]:
        values |= call.keys.linked(folder, built=True).values
    values |= call.keys.include(found["patched"]).values
    return api.Facts(values, found["watch"])


class _PackageScan:
    def __init__(self, memo: api.Memo, root: str) -> None:
        self._memo = memo
        self._root = root
        self._watch: list[str] = []
        self._linked: set[str] = set()

    def of(self, places: list[str]) -> dict[str, Any]:
        values: dict[str, str] = {}
        for place in places:
            if place.endswith(".pnp.cjs"):
                versions, records = {}, [place, place.removesuffix("cjs") + "data.json"]
            else:
                versions = dict(self._packages(place))
                records = [f"{place}/{name}" for name in _RECORDS]
                records.append(f"{os.path.dirname(place)}/bun.lock")  # bun keeps no other record.
                if "@prisma/client" in versions:  # It generates its code into node_modules.
                    client = os.path.realpath(f"{place}/@prisma/client")
                    records.append(f"{client}/../../.prisma/client/schema.prisma")
            digests = self._digests(records)
            if links := self._bun_links(place):
                digests.append(api.digest(links))
            if not values:  # Only the nearest are named one by one.
                values |= {n: v for n, v in versions.items() if "/node_modules/" not in n}
            if versions or digests:  # Tools make a bare node_modules for their caches.
                values[os.path.relpath(place, self._root)] = "#" + api.digest([versions, digests])
        projects = dict.fromkeys(map(os.path.dirname, places))
        patched = [path for project in projects for path in patched_packages(project, self._memo)]
        linked = sorted(self._linked)
        return {"values": values, "watch": self._watch, "linked": linked, "patched": patched}

    def _digests(self, paths: list[str]) -> list[str]:
        present = [path for path in paths if self._memo.watch(path)]
        self._watch += present
        return [self._memo.parse(path, _record) for path in present]

    def _bun_links(self, place: str) -> list[str]:
        """Which build each package in use leads to. bun's store also keeps those no longer used."""
        links = self._links(place)
        pending = [path for path in links if _BUN_STORE in os.readlink(path).split(os.sep)]
        pending += self._links(f"{place}/{_BUN_STORE}/node_modules")
        found = [f"{os.path.relpath(path, place)} {os.readlink(path)}" for path in pending]
        seen = set()
        while pending:
            entry, inside, _ = os.path.realpath(pending.pop()).rpartition("/node_modules/")
            if inside and entry not in seen:
                seen.add(entry)
                links = self._links(f"{entry}/node_modules")
                found += [f"{os.path.basename(entry)} {os.readlink(path)}" for path in links]
                pending += links
        return sorted(found)

    def _links(self, folder: str) -> list[str]:
        paths = [f"{folder}/{name}" for name in self._memo.names(folder)]
        scopes = [path for path in paths if os.path.basename(path).startswith("@")]
        scoped = [f"{scope}/{name}" for scope in scopes for name in self._memo.names(scope)]
        return [path for path in (*paths, *scoped) if os.path.islink(path)]

    def _packages(self, folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
        """The name and version of each package, also of those inside another."""
        for name in self._memo.names(folder):
            path = f"{folder}/{name}"
            if name.startswith("@"):
                yield from self._packages(path, f"{prefix}{name}/")
            elif not name.startswith("."):
                version = self._memo.parse(f"{path}/package.json", _version)
                yield prefix + name, version
                if os.path.islink(path):
                    # A store's packages are in some node_modules, and never edited.
                    if "node_modules" not in (target := os.path.realpath(path)).split(os.sep):
                        self._linked.add(target)
                elif os.path.isdir(inner := f"{path}/node_modules") and not os.path.islink(inner):
                    yield from self._packages(inner, f"{prefix}{name}/node_modules/")


def _version(manifest: bytes) -> str:
    try:
        return str(json.loads(manifest)["version"])
    except ValueError, LookupError, TypeError:
        return "installed"


def _record(data: bytes) -> str:
    """npm starts its record with the project's name, which by default is its folder's."""
    return api.digest(re.sub(rb'\A\{\s*"name": ".*",(?=\s*"(lockfileV|v)ersion")', b"", data))
