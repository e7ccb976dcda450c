"""The inputs of a TypeScript project: what it includes, and all that those files import.

Where TypeScript would choose one of several files, all of them count.

An entry `tsconfig:PATH` stands for:
- the config and all that it `extends`, with comments and trailing commas allowed;
- `files`, `include` and `typeRoots`, whether or not git ignores them (`exclude` is not applied);
- each project in `references`, and the declarations that it has built;
- every file that these import or reference, at any depth, by a relative path, `paths`, `baseUrl` or
  `rootDirs`;
- all source and JSON of a workspace package that they import, and of their own package if they use
  `#imports` or its name;
- the `package.json` above each of these files.

A content mapper can read any file. So with `contentMappers`, the whole worktree counts, and so do
the included or imported files with a mapper's extensions that git ignores.

Imports are found by their text, with no compiler run, and only changed files are read again. If a
base config cannot be found, as inside a Plug'n'Play archive, all source and JSON in the worktree
counts.
"""

import os
import re
from collections.abc import Iterator

from single_flight import api
from single_flight_node.imports import Resolver, specifiers
from single_flight_node.tsconfig import Project

_TYPED = ("ts", "tsx", "mts", "cts", "vue", "svelte", "astro")
_PLAIN = ("js", "jsx", "mjs", "cjs")


def inputs_of(path: str, root: str, memo: api.Memo) -> list[str]:
    if not memo.watch(path):
        raise api.UsageError(f"inputs: {path} does not exist")
    sources, pending = _Sources(root, memo), [path]
    seen: set[str] = set()
    while pending:
        path = pending.pop()
        path = f"{path}/tsconfig.json" if memo.watch(path) and os.path.isdir(path) else path
        if path not in seen:
            project = Project(path, memo)
            sources.add(project, referenced=bool(seen))
            seen.add(path)
            pending += project.references
    return sources.entries()


class _Sources:
    def __init__(self, root: str, memo: api.Memo) -> None:
        self._root = root
        self._memo = memo
        self._globs: set[str] = set()
        self._matched: set[str] = set()  # The files that the globs stand for.
        self._files: set[str] = set()

    def entries(self) -> list[str]:
        # A file's nearest package.json says what kind of module it is.
        folders = {os.path.dirname(path) for path in self._files | self._matched}
        above = {up for folder in folders for up in api.ancestors(folder)}
        manifests = (f"{up}/package.json" for up in above if api.within(up, self._root))
        files = {*self._files, *filter(self._memo.watch, manifests)} - self._matched
        return sorted(self._globs | {path for path in files if "/node_modules/" not in path})

    def add(self, project: Project, referenced: bool) -> None:
        options = project.options
        self._files.update(project.configs)
        plain = _PLAIN if options.get("allowJs") or options.get("checkJs") else ()
        suffixes = (*_TYPED, *plain, *project.mapped)
        if project.mappers:  # A mapper is a program, so it may read or import any file.
            self._globs.add(self._root)
        patterns = [*project.listed.get("include", ()), *(options.get("typeRoots") or ())]
        if referenced:  # Without --build, what is read of it is what it has built.
            patterns += filter(None, map(options.get, ("outDir", "declarationDir")))
        pending = [*project.listed.get("files", ())]
        if referenced and options.get("outFile"):
            pending.append(options["outFile"].removesuffix(".js") + ".d.ts")
        pending += [path for pattern in patterns for path in self._include(pattern, suffixes)]
        if not project.complete:  # Nothing is known of what it includes.
            pending += self._package(self._root)
        resolver, seen = Resolver(project, self._memo), set()
        packages: set[str] = set()
        imports = [(project.folder, name) for name in project.implied]
        while pending or imports:
            if imports:
                files, folders = resolver.resolve(*imports.pop())
                pending += files
                for folder in set(folders) - packages:
                    packages.add(folder)
                    pending += self._package(folder)
            elif (path := pending.pop()) not in seen:
                seen.add(path)
                self._files.add(path)
                if not path.endswith(".json"):
                    folder = os.path.dirname(path)
                    imports += [(folder, name) for name in self._memo.parse(path, specifiers)]

    def _package(self, folder: str) -> list[str]:
        """A package's `exports` can lead to any of its files."""
        return self._include(folder, (*_TYPED, *_PLAIN, "json"))

    def _include(self, pattern: str, suffixes: tuple[str, ...]) -> list[str]:
        """Add a pattern of `include`, and return the files that it matches now."""
        top = re.sub(r"(?s)/[^/]*[*?].*", "", pattern)
        glob = pattern[len(top) + 1 :]
        if "/node_modules/" in f"{top}/":
            return []
        if not glob and self._memo.watch(top) and not os.path.isdir(top):
            return [top]
        last = glob.rpartition("/")[2]
        if not re.search(r"[.*?]", last):  # A folder.
            glob, last = f"{glob}/**/*".lstrip("/"), "*"
        elif last == "**":
            glob, last = f"{glob}/*", "*"
        ends = [f".{suffix}" for suffix in suffixes] if last.endswith("*") else [""]
        braces = "{" + ",".join(ends) + "}" if ends[0] else ""
        self._globs.add(f"{top}/{glob.replace('[', '[[]')}{braces}")
        regex = re.escape(glob).replace(r"\*\*/", "(?:.+/)?").replace(r"\*", "[^/]*")
        matches = re.compile(regex.replace(r"\?", "[^/]"), re.DOTALL).fullmatch
        depth = 1000 if "**" in glob else glob.count("/")
        found = self._walk(top, depth, set(), "/." in f"/{glob}")
        files = [p for p in found if p.endswith(tuple(ends)) and matches(p[len(top) + 1 :])]
        self._matched.update(path for path in files if "/." not in path[len(top) :])
        return files

    def _walk(self, folder: str, depth: int, above: set[str], hidden: bool) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in above:
            return
        names = self._memo.names(folder)
        for name in () if "pyvenv.cfg" in names else names:
            path = f"{folder}/{name}"
            if name in ("node_modules", ".git") or (name[0] == "." and not hidden):
                continue
            if not os.path.isdir(path):
                yield path
            elif depth:
                yield from self._walk(path, depth - 1, above | {real}, hidden)
