"""Compares a call with its task's last flight, in order to say why it must run."""

import functools
import posixpath
from collections.abc import Iterable

from single_flight.history.last import learned_reads, read_last
from single_flight.keys.manifest import Manifest, differences, read_manifest, touched_files
from single_flight.keys.reader import KeyReader
from single_flight.model.call import Call
from single_flight.model.key import Read
from single_flight.model.miss import Change, Miss
from single_flight.model.sources import ALL_NAMES
from single_flight.workspace.folders import Workspace

_REMEMBERED = 5


class Comparison:
    def __init__(self, call: Call, workspace: Workspace, keys: KeyReader) -> None:
        self._keys = keys
        self._last = last = read_last(workspace, call.task.name)
        might_share = (
            last and keys.key.identity and (call.options.reuse or call.arrived < last.ended)
        )
        self._old = read_manifest(last.manifest) if last and might_share else None
        self._only_learned_count = bool(last and not last.assumed and call.options.learn)
        self._accounted: set[str] = set()  # The learned reads that a named file has broken.
        self.sources = last.sources if last else ()

    def why_it_runs(self, miss: Miss) -> Miss:
        """A store can name one read that fails at most, and the last flight can name the rest."""
        last, old = self._last, self._old
        if miss.code == "changed" and old and self._only_learned_count:
            is_same_call = last and last.identity == self._keys.key.identity
            return (Miss.of(self._differences(old)) if is_same_call else None) or miss
        if miss.code not in ("no result", "inputs"):
            return miss
        if not last or not last.identity or not old:
            return Miss("no result")
        return Miss.of(self._differences(old)) or (
            Miss("unstored", [last.unstored]) if last.unstored else Miss("evicted")
        )

    def all_differences(self, old: Manifest) -> list[Change]:
        """Those that matter, outside the worktree too. It checks every learned read."""
        found = self._differences(old)
        for name, read in self._learned.items():
            miss = None if name in self._accounted else self._keys.check([read])
            if miss and miss.code == "changed":
                found.append(Change(*miss.details[1]))
        return list(dict.fromkeys(found))

    def touched(self) -> Iterable[str]:
        """The input files that may have been written since the last flight began."""
        old = self._old or (self._last and read_manifest(self._last.manifest))
        if not old:
            return self._keys.inputs.files()
        return touched_files(old, self._keys.survey().manifest())

    def varied(self) -> list[list[str]]:
        """For each recent flight, the variables that kept the one before from answering it."""
        key, old = self._keys.key, self._old
        alike = old and old.request == key.request
        pairs = old.variables.items() ^ key.variables.items() if old and alike else ()
        newest = sorted({name for name, _ in pairs})
        return [*self._last.varied, newest][-_REMEMBERED:] if self._last else []

    def _differences(self, old: Manifest) -> list[Change]:
        toolchain = {*old.toolchain, *self._keys.key.toolchain}
        found = differences(old, self._keys.survey().manifest())
        scripts = {f"script {posixpath.basename(c.name)}" for c in found if c.kind == "file"}
        return [
            change
            for change in found
            if change.name not in scripts  # It is named as a file.
            if change.kind in ("call", "variable")
            or self._breaks_a_read(change)
            or change.name in toolchain
            or not self._only_learned_count
        ]

    def _breaks_a_read(self, change: Change) -> bool:
        names = [change.name]
        if change.kind == "file" and change.change != "changed":
            names += [posixpath.dirname(change.name) or ".", ALL_NAMES]
        reads = [self._learned[name] for name in names if name in self._learned]
        if reads and reads[0].name == change.name and not self._keys.check(reads[:1]):
            return False  # It is as the flight left it.
        broken = {read.name for read in reads if self._keys.check([read])}
        self._accounted |= broken
        return bool(broken)

    @functools.cached_property
    def _learned(self) -> dict[str, Read]:
        return {read.name: read for read in learned_reads(self._last)} if self._last else {}
