"""The programs that a call can reach through `PATH`, and those that it names."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from single_flight.keys import launchers
from single_flight.keys.program_digests import cheap_digest, program_digest
from single_flight.model.call import Call, Command
from single_flight.model.encoding import encode
from single_flight.model.key import Facts, Memo
from single_flight.system import files
from single_flight.system.paths import relative_path, within
from single_flight.system.shell import spellings
from single_flight.tree.memo import memoize
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.keys.path import PathReader
lazy from single_flight.tree import harmless

_LONGEST_PATH = 4096
_SEARCH_PATHS = ("PYTHONPATH", "MYPYPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB")


class Places(NamedTuple):
    """The paths that a call's words and variables lead to. Unlike those, they hold no secret."""

    programs: dict[str, str]  # Those that a command names, and its script, by their labels.
    named: list[str]  # The files and folders that arguments name.
    imported: list[str]  # The folders on a search path for source.
    packages: list[str] | None  # The folders of installed Python packages, once they are known.


def merged(facts: Iterable[Facts]) -> tuple[dict[str, str], dict[str, int]]:
    """All values by their labels, and the stamps of all that is watched."""
    values: dict[str, str] = {}
    watched: dict[str, int] = {}
    for each in facts:
        watched |= {path: files.signature(path) for path in each.watch}
        for label, value in each.values.items():
            while values.setdefault(label, value) != value:  # Registries share many names.
                label += "'"
    return values, watched


class Programs:
    def __init__(self, call: Call, workspace: Workspace, path: str) -> None:
        self._call = call
        self.workspace = workspace
        folders = (os.path.join(call.folder, entry) for entry in path.split(os.pathsep))
        self.folders = list(dict.fromkeys(map(os.path.realpath, filter(os.path.isdir, folders))))

    def digest(self) -> str:
        """The digest of all that `PATH` reaches."""

        env = self._call.env
        tmpdir = os.path.realpath(env.get("TMPDIR") or env.get("TEMP") or "/tmp")
        temporary = [f for f in self.folders if within(f, tmpdir) or "tmp" in f.split(os.sep)]

        def read(memo: Memo) -> str:
            return PathReader(self.workspace, self.folders, temporary, memo).digest()

        # Some launchers make a new folder for each call, so only sixteen paths are remembered.
        given = [*self.folders, "", *temporary, "", *self.workspace.landmarks.values()]
        return memoize(self.workspace, ["PATH", state.digest(given)[0]], read, given)

    def resolve(self, name: str) -> str | None:
        folders = [self._call.folder] if os.path.dirname(name) else self.folders
        paths = (os.path.join(folder, each) for folder in folders for each in spellings(name))
        return next((p for p in paths if os.access(p, os.X_OK) and os.path.isfile(p)), None)

    def names(self) -> set[str]:
        return {name for folder in self.folders for name in state.names(folder)}

    def places(self) -> Places:
        paths: dict[str, str] = {}
        for words in self._commands():
            if path := self.resolve(words[0]):
                paths[f"program {os.path.basename(words[0])}"] = path
            script = script_of(words)
            if script and os.path.isfile(file := os.path.join(self._call.folder, script)):
                paths[f"script {os.path.basename(script)}"] = file
        named = [path for path in dict(self.named()) if os.path.exists(path)]
        entries = (
            entry
            for name in _SEARCH_PATHS
            for entry in self._call.env.get(name, "").split(os.pathsep)
        )
        return Places(
            paths,
            named,
            [os.path.join(self._call.folder, entry) for entry in entries if entry],
            None,
        )

    def facts(self, paths: dict[str, str]) -> Facts:
        values = {
            label: f"#{program_digest(self.workspace, path)}" for label, path in paths.items()
        }
        return Facts(values, list(paths.values()))

    def _commands(self) -> list[list[str]]:
        work = self._call.work
        return list(commands_in(list(work.argv))) if isinstance(work, Command) else []

    def named(self) -> Iterator[tuple[str, bool]]:
        """Each path that an argument may name, and whether it may be an option's value."""
        for words in self._commands() or [["", *words_of(self._call.arguments)]]:
            for before, word in itertools.pairwise(words):
                text = word.partition("=")[2] if word.startswith("-") else word.removeprefix("@")
                text = re.sub(r"^\w\w+:|::.*", "", text)  # As in xml:a.xml, and a.py::test_b.
                if 0 < len(text) < _LONGEST_PATH:
                    path = os.path.normpath(os.path.join(self._call.folder, text))
                    yield path, word.startswith("-") or before.startswith("--") or before == "-o"

    def logs(self) -> dict[str, bool]:
        """Those that are logs, reports or caches. The task may write them, so its key has none."""
        return {
            path: by_option
            for path, by_option in self.named()
            if _is_written(path, self.workspace.root)
        }

    def arguments(self, named: list[str], counted: Callable[[str], bool]) -> Facts:
        """The other files that arguments name, unless they count anyway."""
        found = {}
        for path in filter(os.path.isfile, named):
            name = relative_path(path, self.workspace.root)
            if not counted(name) and not _is_written(path, self.workspace.root):
                found[name if within(path, self.workspace.root) else path] = path
        values = {name: f"#{cheap_digest(self.workspace, path)}" for name, path in found.items()}
        return Facts(values, list(found.values()))


def _is_written(path: str, root: str) -> bool:
    parts = (
        path.removeprefix(root).split(os.sep) if within(path, root) else [os.path.basename(path)]
    )
    kinds = (harmless.is_log, harmless.is_report, harmless.is_cache)
    listed = any(kind(part) for part in parts for kind in kinds if part != "node_modules")
    return listed and not os.path.isdir(path)


def words_of(arguments: object) -> list[str]:
    """The texts among a call's arguments."""
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    encode(arguments, note)
    return found


def commands_in(argv: list[str]) -> Iterator[list[str]]:
    """A command, those that it launches, and roughly those in a script that it gives a shell."""
    while argv:
        yield argv
        scripts = [
            after for flag, after in itertools.pairwise(argv) if re.fullmatch(r"-[a-z]*c", flag)
        ]
        if scripts and launchers.is_interpreter(os.path.basename(argv[0])):
            for text in re.split(r"[;&|()\n]", re.sub(r">+ *\S+", "", scripts[0])):
                text = re.sub(r"^\s*(\w+=\S*\s+)*", "", text)
                words = re.findall(r"""(?:'[^']*'|"[^"]*"|[^\s<'"])+""", text)
                yield from commands_in([re.sub("['\"]", "", word) for word in words])
        argv = launchers.launched(argv)


def script_of(argv: Sequence[str]) -> str | None:
    """What an interpreter is told to run: a file, a module, or code."""
    program, *words = launchers.innermost(list(argv))
    if not launchers.is_interpreter(launchers.program_name(program)):
        return None
    return next((word for word in words if not word.startswith("-") and word != "run"), None)
