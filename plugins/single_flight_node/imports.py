"""What a source file imports, and the files of the project that an import may mean."""

import functools
import os
import re

from single_flight import api
from single_flight_node.tsconfig import Project

# It also finds what only looks like an import, which costs a rerun at worst.
_IMPORT = re.compile(
    rb"(?:\b(?:from|import|require|module)(?:[\s(]|/\*(?s:.*?)\*/|//.*)*+"
    rb"|<reference\s[^>\n]*?\b(?:(path)|types)\s*=\s*)"
    rb"(?=([\"'`])(.{1,500}?)\2)"
)
_ENDINGS = ".ts .tsx .d.ts .mts .d.mts .cts .d.cts .js .jsx .mjs .cjs .json".split()  # noqa: SIM905
_WORKSPACE = rb'"name": "(.+)",\\?\s*"reference": "workspace:(.+)"'


def specifiers(source: bytes) -> list[str]:
    found = _IMPORT.findall(source.replace(b"\0", b""))  # TypeScript reads UTF-16 too.
    names = {(bool(path), os.fsdecode(name)) for path, _, name in found}
    return sorted(os.path.join(".", name) if is_path else name for is_path, name in names)


class Resolver:
    def __init__(self, project: Project, memo: api.Memo) -> None:
        self._project = project
        self._memo = memo
        self._module = functools.cache(self._find_module)
        self._listing = functools.cache(self._list)
        self._links = functools.cache(self._find_links)
        self._resolved: set[tuple[str, str]] = set()

    def resolve(self, folder: str, name: str) -> tuple[list[str], list[str]]:
        """The files that an import may mean, and the packages whose files it may mean."""
        if (folder, name) in self._resolved:
            return [], []
        self._resolved.add((folder, name))
        relative = re.match(r"\.\.?(/|$)|/", name)
        paths = self._relative(folder, name) if relative else self._aliased(name)
        files = [file for path in paths for file in self._module(os.path.normpath(path))]
        manifests = [file for file in files if file.endswith("/package.json")]
        packages = [] if name.endswith("package.json") else [*map(os.path.dirname, manifests)]
        if not relative:
            package = "/".join(name.split("/")[: 1 + name.startswith("@")])
            links = self._links(folder)
            wanted = ("#",) if name.startswith("#") else (package, f"@types/{package}")
            packages += [target for each in wanted for target in links.get(each, ())]
        return files, packages

    def _relative(self, folder: str, name: str) -> list[str]:
        path = os.path.normpath(os.path.join(folder, name))
        merged = self._project.options.get("rootDirs") or ()
        rests = [path[len(top) :] for top in merged if api.within(path, top)]
        return [path, *(top + rest for top in merged for rest in rests)]

    def _aliased(self, name: str) -> list[str]:
        base = self._project.options.get("baseUrl")
        paths = [f"{base}/{name}"] if base else []
        for alias, targets in self._project.aliases.items():
            start, star, end = alias.partition("*")
            if name == alias or (star and name.startswith(start) and name.endswith(end)):
                middle = name[len(start) : len(name) - len(end)]
                paths += [target.replace("*", middle, 1) for target in targets]
        return paths

    def _find_module(self, path: str) -> list[str]:
        if "/node_modules/" in f"{path}/":  # Its version counts.
            return []
        folder, name = os.path.split(path)
        stem, suffix = os.path.splitext(name)
        stems = {name, stem} if suffix in _ENDINGS else {name}
        found = self._among(folder, [name, f"{stem}.d{suffix}.ts", *self._spellings(stems)])
        files = [each for each in found if os.path.isfile(each)]
        for inner in filter(os.path.isdir, found):
            files += self._among(inner, ["package.json", *self._spellings({"index"})])
        mapped = (f".{suffix}" for suffix in ("vue", "svelte", "astro", *self._project.mapped))
        endings = (*_ENDINGS, *mapped)
        return [file for file in files if file.endswith(endings)]

    def _spellings(self, stems: set[str]) -> list[str]:
        variants = self._project.variants
        return [stem + variant + end for stem in stems for variant in variants for end in _ENDINGS]

    def _among(self, folder: str, names: list[str]) -> list[str]:
        listing = self._listing(folder)
        return [
            os.path.join(folder, real) for name in names for real in listing.get(name.lower(), ())
        ]

    def _list(self, folder: str) -> dict[str, list[str]]:
        """By lower-case name, as the file system may not tell cases apart."""
        listing: dict[str, list[str]] = {}
        for name in self._memo.names(folder):
            listing.setdefault(name.lower(), []).append(name)
        return listing

    def _find_links(self, folder: str) -> dict[str, list[str]]:
        """The packages seen from a folder that are not copies: workspaces, and its own."""
        parent = os.path.dirname(folder)
        above = self._links(parent) if parent != folder else {}
        found = {}
        for name in self._installed(f"{folder}/node_modules"):
            if os.path.islink(path := f"{folder}/node_modules/{name}"):
                found[name] = [os.path.realpath(path)]
        for name in (".pnp.cjs", ".pnp.data.json"):
            for package, place in self._memo.parse(os.path.join(folder, name), _workspaces):
                found[package] = [os.path.normpath(os.path.join(folder, place))]
        for name in self._memo.parse(os.path.join(folder, "package.json"), _own_names):
            found[name] = [folder, *found.get(name, ())]
        return above | found if found else above

    def _installed(self, folder: str) -> list[str]:
        names = self._memo.names(folder)
        scopes = [name for name in names if name.startswith("@")]
        return names + [f"{s}/{name}" for s in scopes for name in self._memo.names(f"{folder}/{s}")]


def _workspaces(data: bytes) -> list[list[str]]:
    return [list(map(os.fsdecode, pair)) for pair in re.findall(_WORKSPACE, data)]


def _own_names(manifest: bytes) -> list[str]:
    """The names by which a package's files can import each other."""
    name = re.search(rb'"name"\s*:\s*"([^"]+)"', manifest) if b'"exports"' in manifest else None
    return ["#"] * (b'"imports"' in manifest) + ([os.fsdecode(name[1])] if name else [])
