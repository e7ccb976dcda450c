"""Puts a call's key together."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple
lazy import subprocess

from pluggy import HookRelay

from single_flight import state
from single_flight.encoding import Unstable, encode
from single_flight.errors import UsageError
from single_flight.keys import environment, rows, scan
from single_flight.keys.content import SIZE, file_digest
from single_flight.keys.files import Tree
from single_flight.keys.index import Snapshot
from single_flight.keys.listing import Selection, holds, named
from single_flight.keys.memo import Memo, memoize
from single_flight.keys.outside import source_files
from single_flight.keys.packages import python_packages
from single_flight.keys.programs import Programs
from single_flight.model import Call, Facts
from single_flight.patterns import Pattern, lineage, matcher, parse_pattern, parse_patterns
from single_flight.system import files
from single_flight.worktree import relative_path, within
lazy from single_flight.keys.gitstate import git_state, tell_outer_flight

GIT, FILE = "git", "file"  # The sources of a result's reads.

_SEARCH_PATHS = ("PYTHONPATH", "MYPYPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB")
_INSTALLED = ("site-packages", "node_modules")


class Key(NamedTuple):
    call: str  # All but files and toolchain. Queued calls are compared by this.
    stamp: str = ""  # All, with files by signature. It holds only while nothing is touched.
    digest: str = ""  # All, with files by content. Only a task with `reuse` has one.
    sandbox: str = ""
    request: dict[str, str] = {}  # noqa: RUF012
    variables: dict[str, str] = {}  # noqa: RUF012
    toolchain: dict[str, str] = {}  # noqa: RUF012
    watched: dict[str, int] = {}  # noqa: RUF012
    files: Snapshot | None = None


class KeyReader:
    """Reads one call's key, as often as the protocol needs it."""

    def __init__(self, call: Call, hook: HookRelay) -> None:
        self._call = call
        self._hook = hook
        self._trees: dict[Selection, Tree] = {}
        self._linked: dict[str, int] = {}  # The signatures of each linked folder's files, as one.

    def read(self) -> Key:
        call = self._call
        with scan.first_reading():
            if call.unshared or call.options.port:
                return Key("")
            request = self._request() | {"key": self.state()}
            return self._complete(request, content=bool(call.options.reuse))

    def reread(self, key: Key, content: bool = False) -> Key:
        """The key's stamps as they are now. The `key` option is not asked again."""
        return self._complete(key.request, content)

    def state(self) -> str:
        """The digest of what the `key` option gives."""
        source = self._call.options.key
        if source is None:
            return "#"
        scan.abandon()  # The user's code may write files.
        if isinstance(source, str):
            return "#" + state.digest(_output_of(source, self._call))
        try:
            return "#" + state.digest(encode(source(), self._call.site.relative))
        except Unstable as error:
            raise UsageError(f"{self._call.task.name}: key returned {error}") from None

    def change_to(self, reads: Iterable[Iterable[str]]) -> str:
        """Which of a result's reads no longer holds, in words."""
        git: dict[str, str] = {}
        for source, name, was in reads:
            if source == GIT and not git:
                git = git_state(self._call.site, self._call.env)
                tell_outer_flight(self._call.site, self._call.env)
            if was != (now := git.get(name) if source == GIT else self.digest_of(name)):
                return (
                    f"{name} {'changed' if was and now else 'was added' if now else 'is missing'}"
                )
        return ""

    def digest_of(self, name: str) -> str:
        """The digest of a file or of all in a folder. It is empty if there is neither."""
        path = os.path.join(self._call.site.root, name)
        if not os.path.isdir(path):
            return file_digest(path).hex() if os.path.exists(path) else ""
        found = self._snapshot(path, Pattern("", "", name, derived=True))
        return state.digest(found.listing.files + found.digests)

    # For plugins, from `single_flight_key` and `single_flight_inputs`.

    def find(self, name: str) -> list[str]:
        """The full path of each input file that has a name. Not for `single_flight_inputs`."""
        return [os.path.join(self._call.site.root, path) for path in named(self._listing, name)]

    def linked(self, folder: str, built: bool = False) -> Facts:
        """The files of a package that is installed as a link to a folder outside the worktree.

        If it is `built`, what it has built and ignores counts too, as that is what gets loaded.
        """
        if not os.path.isdir(folder) or not self._is_outside(folder := os.path.realpath(folder)):
            return Facts({})
        found = self._snapshot(folder, *([Pattern("", "", folder, derived=True)] if built else []))
        self._linked[folder] = int(state.digest(found.signatures), 16)
        return Facts({folder: "#" + state.digest(found.listing.files + found.digests)})

    def include(self, paths: Iterable[str]) -> Facts:
        """Files and folders that count whatever `inputs` and git say, unless they are excluded."""
        site = self._call.site
        names = sorted({relative_path(path, site.root) for path in paths})
        names = [name for name in names if not holds(self._listing, os.fsencode(name) + b"\0")]
        if not names:
            return Facts({})
        patterns = tuple(Pattern("" if n == "." else n, "", n, derived=True) for n in names)
        selection = Selection(patterns, self._dropped())
        tree = self._trees.setdefault(selection, Tree(site, selection))
        with tree.looking(read=True):
            pass
        values = {}
        for pattern in patterns:
            content, signatures = _under(pattern.path, tree.snapshot)
            if content:
                values[pattern.written] = "#" + state.digest(content)
                stamp = int(state.digest(signatures), 16)
                self._linked[os.path.join(site.root, pattern.path)] = stamp
        return Facts(values)

    def memoize[Value](self, name: object, compute: Callable[[Memo], Value]) -> Value:
        """What `compute` gives, which JSON must carry, kept until a file that it read changes."""
        return memoize(self._call.site, name, compute)

    def _complete(self, request: dict[str, str], content: bool) -> Key:
        call, site = self._call, self._call.site
        selection = self._selection()
        tree = self._trees.setdefault(selection, Tree(site, selection))
        with tree.looking(read=content) as self._listing:
            env = dict(call.env)
            self._hook.single_flight_environment(call=call, env=env)
            globs = (*site.config.ignore_env, *call.options.ignore_env)
            variables = environment.counted(call.env, env, globs, site.relative)
            programs = Programs(call, environment.search_path(env))
            if "PATH" in variables:
                variables["PATH"] = programs.digest()
            facts = self._facts(programs)
        snapshot = tree.snapshot

        toolchain: dict[str, str] = {}
        for label, value in (item for each in facts for item in each.values.items()):
            while toolchain.setdefault(label, value) != value:  # PyPI and npm share many names.
                label += "'"
        watched = {path: files.signature(path) for each in facts for path in each.watch}
        watched |= self._linked
        for link, text in snapshot.listing.links.items():
            toolchain[link] = "#" + state.digest(site.relative(text))
            path = os.path.join(site.root, link)
            watched[path] = files.signature(path, follow_symlinks=False)

        parts = Key(
            call="",
            sandbox=environment.sandbox(call.env),
            request=request,
            variables=variables,
            toolchain=toolchain,
            watched=watched,
            files=snapshot,
        )
        key = seal(parts, site.repository)
        return key if content else key._replace(digest="")

    def _facts(self, programs: Programs) -> list[Facts]:
        call, self._linked = self._call, {}
        facts = [self._definition(), *self._tools(programs, programs.facts())]
        facts.append(programs.arguments(self._is_settled))
        for name in _SEARCH_PATHS:
            for entry in filter(None, call.env.get(name, "").split(os.pathsep)):
                facts.append(self._source_in(os.path.join(call.folder, entry), imported=True))
        facts += [self._source_in(path, imported=False) for path in dict(programs.named())]
        return facts + list(self._hook.single_flight_key(call=call))

    def _source_in(self, folder: str, imported: bool) -> Facts:
        """A folder outside the worktree, which the task is given or `imported` from."""
        if not os.path.isdir(folder) or not self._is_outside(folder := os.path.realpath(folder)):
            return Facts({})
        wide = (self._call.site.root, os.path.expanduser("~"), self._call.env.get("TMPDIR", "/tmp"))
        holds_much_else = any(within(os.path.realpath(each), folder) for each in wide)
        if holds_much_else != imported:
            return (
                self.linked(folder) if imported and not folder.endswith(_INSTALLED) else Facts({})
            )
        found = self.memoize(
            ["source", folder], lambda memo: source_files(folder, not imported, memo)
        )
        return Facts({folder: "#" + state.digest(found)} if found else {}, list(found))

    def _is_outside(self, folder: str) -> bool:
        root = self._call.site.root
        return not within(folder, root) and not self.is_dropped(relative_path(folder, root))

    def _snapshot(self, folder: str, *patterns: Pattern) -> Snapshot:
        tree = Tree(self._call.site, Selection(patterns, ()), folder)
        with tree.looking(read=True):
            pass
        return tree.snapshot

    def _tools(self, programs: Programs, started: Facts) -> list[Facts]:
        python = programs.resolve("python") or programs.resolve("python3")
        return [started, *python_packages(self._call, python, started.watch)]

    def _is_settled(self, path: str) -> bool:
        """Whether a file counts already, or must not."""
        return holds(self._listing, os.fsencode(path) + b"\0") or self.is_dropped(path)

    def is_dropped(self, path: str) -> bool:
        return any(map(matcher(self._dropped()), lineage(path)))

    def _dropped(self) -> tuple[Pattern, ...]:
        call = self._call
        return patterns_of(call, call.options.exclude) + patterns_of(call, call.options.outputs)

    def _request(self) -> dict[str, str]:
        call, options, relative = self._call, self._call.options, self._call.site.relative
        matter = [options.inputs, options.exclude, options.outputs, options.lock, options.timeout]
        parts = {
            "the task": [call.task.name, call.task.folder, sys.platform, files.MACHINE],
            "an option": matter,
            "an argument": call.arguments,
            "the folder": call.folder,
        }
        return {label: "#" + state.digest(encode(part, relative)) for label, part in parts.items()}

    def _definition(self) -> Facts:
        call = self._call
        values = {
            relative_path(path, call.site.root): f"#{file_digest(path).hex()}"
            for path in call.task.files
        }
        return Facts(values, call.task.files)

    def _selection(self) -> Selection:
        call, folder, root = self._call, self._call.task.folder, self._call.site.root

        def derive(entry: str) -> list[Pattern] | None:
            if (expanded := self._hook.single_flight_inputs(call=call, entry=entry)) is None:
                return None
            derived = (parse_pattern(each, folder, root) for each in expanded)
            return [each._replace(written=f"{entry} in {folder}", derived=True) for each in derived]

        return Selection(parse_patterns(call.options.inputs, folder, root, derive), self._dropped())


def seal(key: Key, repository: str) -> Key:
    """Digest a key's parts."""
    assert key.files
    identity = state.digest([key.request, key.variables])
    common = state.digest([identity, key.toolchain, state.digest(key.files.listing.files)])
    signatures = state.digest(key.files.signatures)
    return key._replace(
        call=identity,
        stamp=state.digest([common, signatures, sorted(set(key.watched.values()))]),
        digest=state.digest([common, repository, state.digest(key.files.digests)]),
    )


def patterns_of(call: Call, entries: Iterable[str]) -> tuple[Pattern, ...]:
    return parse_patterns(entries, call.task.folder, call.site.root)


def _under(path: str, found: Snapshot) -> tuple[bytes, bytes]:
    """The names and digests of the files at or under a path, and their signatures."""
    top = os.fsencode(path and f"{path}/")
    content, signatures, width = [], [], files.SIGNATURE
    for at, name in enumerate(rows.split(found.listing.files)):
        if name.startswith(top) or name == top[:-1]:
            content += [name, b"\0", found.digests[at * SIZE : (at + 1) * SIZE]]
            signatures.append(found.signatures[at * width : (at + 1) * width])
    return b"".join(content), b"".join(signatures)


def _output_of(script: str, call: Call) -> bytes:
    done = subprocess.run(
        script,
        shell=True,
        cwd=call.task.folder,
        env=call.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UsageError(f"{call.task.name}: key command exited {done.returncode}: {said}")
    return done.stdout
