"""A call's input files, and the other trees that plugins add. This is `call.keys`."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator

from single_flight.model.call import Call
from single_flight.model.key import Facts, Memo
from single_flight.system.files import SIGNATURE
from single_flight.system.paths import relative_path, within
from single_flight.tree import rows
from single_flight.tree.memo import memoize
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.tree.content import SIZE, file_digest
lazy from single_flight.tree.files import Tree
lazy from single_flight.tree.index import Snapshot
lazy from single_flight.tree.listing import Listing, Selection, holds, named
lazy from single_flight.tree.patterns import (
    Pattern,
    lineage,
    matcher,
    parse_pattern,
    parse_patterns,
)


class InputFiles:
    def __init__(
        self, call: Call, workspace: Workspace, expand: Callable[[str], list[str] | None]
    ) -> None:
        """`expand` gives the paths that a plugin derives from an entry of `inputs`."""
        self._call, self._workspace, self._expand = call, workspace, expand
        self._trees: dict[tuple[str, Selection], Tree] = {}
        self._listing: Listing | None = None
        self.stamps: dict[str, int] = {}  # One for all the files of each tree that was added.

    def forget(self) -> None:
        self._listing, self.stamps = None, {}

    @contextlib.contextmanager
    def looking(self, read: bool) -> Iterator[Tree]:
        """Other cores look at the files during the block. After it, the tree has its snapshot."""
        tree = self._tree(self._workspace.root, Selection(self._inputs(), self._excluded))
        with tree.looking(read) as self._listing:
            yield tree

    def memoize[Value](self, name: object, compute: Callable[[Memo], Value]) -> Value:
        return memoize(self._workspace, name, compute)

    def files(self) -> list[str]:
        return os.fsdecode(self._listed().files).split("\0")[:-1]

    def find(self, name: str) -> list[str]:
        return [os.path.join(self._workspace.root, path) for path in named(self._listed(), name)]

    def linked(self, folder: str, built: bool = False) -> Facts:
        if not os.path.isdir(folder) or not self.is_outside(folder := os.path.realpath(folder)):
            return Facts({})
        found = self._whole(folder, built)
        self.stamps[folder] = int(state.digest(found.signatures), 16)
        return Facts({folder: "#" + state.digest(found.listing.files + found.digests)})

    def include(self, paths: Iterable[str]) -> Facts:
        root = self._workspace.root
        names = sorted({relative_path(path, root) for path in paths})
        patterns = tuple(
            Pattern("" if n == "." else n, "", n, derived=True) for n in names if not self.holds(n)
        )
        if not patterns:
            return Facts({})
        found, values = self._snapshot(root, Selection(patterns, self._excluded)), {}
        for pattern in patterns:
            content, signatures = _under(pattern.path, found)
            if content:
                values[pattern.written] = "#" + state.digest(content)
                self.stamps[os.path.join(root, pattern.path)] = int(state.digest(signatures), 16)
        return Facts(values)

    def is_excluded(self, name: str) -> bool:
        return bool(self._excluded) and any(map(self._matches_excluded, lineage(name)))

    def leads_to_outputs(self, name: str) -> bool:
        tops = ((each.path, each.glob) for each in self._outputs)
        return any(name in lineage(path) or (glob and path in lineage(name)) for path, glob in tops)

    def holds(self, name: str) -> bool:
        return holds(self._listed(), os.fsencode(name) + b"\0")

    def is_outside(self, folder: str) -> bool:
        """Whether a folder is neither in the worktree nor excluded."""
        root = self._workspace.root
        return not within(folder, root) and not self.is_excluded(relative_path(folder, root))

    def digest_of(self, name: str) -> str:
        """The digest of a file, or of all in a folder. It is empty if there is neither."""
        path = os.path.join(self._workspace.root, name)
        if not os.path.isdir(path):
            return file_digest(path).hex() if os.path.exists(path) else ""
        found = self._whole(path, built=True)
        return state.digest(found.listing.files + found.digests)

    def _listed(self) -> Listing:
        if self._listing is None:
            with self.looking(read=False):
                pass
        assert self._listing
        return self._listing

    def _whole(self, folder: str, built: bool) -> Snapshot:
        patterns = (Pattern("", "", folder, derived=True),) if built else ()
        return self._snapshot(folder, Selection(patterns, ()))

    def _snapshot(self, folder: str, selection: Selection) -> Snapshot:
        with (tree := self._tree(folder, selection)).looking(read=True):
            pass
        return tree.snapshot

    def _tree(self, folder: str, selection: Selection) -> Tree:
        return self._trees.setdefault((folder, selection), Tree(self._workspace, selection, folder))

    def _patterns(self, entries: Iterable[str]) -> tuple[Pattern, ...]:
        return parse_patterns(entries, self._call.task.folder, self._workspace.root)

    @functools.cached_property
    def _outputs(self) -> tuple[Pattern, ...]:
        return self._patterns(self._call.options.outputs)

    @functools.cached_property
    def _excluded(self) -> tuple[Pattern, ...]:
        return self._patterns(self._call.options.exclude) + self._outputs

    @functools.cached_property
    def _matches_excluded(self) -> Callable[[str], bool]:
        return matcher(self._excluded)

    def _inputs(self) -> tuple[Pattern, ...]:
        folder, root = self._call.task.folder, self._workspace.root

        def derive(entry: str) -> list[Pattern] | None:
            if (expanded := self._expand(entry)) is None:
                return None
            derived = (parse_pattern(each, folder, root) for each in expanded)
            return [each._replace(written=f"{entry} in {folder}", derived=True) for each in derived]

        return parse_patterns(self._call.options.inputs, folder, root, derive)


def _under(path: str, found: Snapshot) -> tuple[bytes, bytes]:
    """The names and digests of the files at or under a path, and their signatures."""
    top = os.fsencode(path and f"{path}/")
    content, signatures, width = [], [], SIGNATURE
    for at, name in enumerate(rows.split(found.listing.files)):
        if name.startswith(top) or name == top[:-1]:
            content += [name, b"\0", found.digests[at * SIZE : (at + 1) * SIZE]]
            signatures.append(found.signatures[at * width : (at + 1) * width])
    return b"".join(content), b"".join(signatures)
