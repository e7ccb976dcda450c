"""What a flight is assumed to have read beyond its key, and whether any of it changed in flight."""

import contextlib
import os
from collections.abc import Sequence
from typing import NamedTuple

from single_flight import state
from single_flight.keys import harmless
from single_flight.keys.gitstate import VARIABLES, GitTrace, git_state
from single_flight.keys.hints import read_hints
from single_flight.keys.key import FILE, GIT, Key
from single_flight.keys.listing import ignored_top, moved_folder
from single_flight.keys.manifest import manifest_of, summary, touched_files, touches
from single_flight.keys.programs import Programs
from single_flight.keys.scratch import Scratch, marks_of
from single_flight.model import Call
from single_flight.system import files
from single_flight.worktree import ancestors, relative_path, within

type Reads = list[Sequence[str]]


class Verified(NamedTuple):
    key: Key  # With the task's scratch as the flight left it.
    reads: Reads
    changed: str = ""
    advice: str = ""


class AssumedReads:
    """Made by the leader before the flight, and asked by the keeper after it."""

    def __init__(self, call: Call, key: Key, asked_git_before: bool) -> None:
        self._call, self._key, root = call, key, call.site.root
        self._own_files = call.console.files()
        programs = Programs(call, call.env.get("PATH", os.defpath))
        added = [call.env.get(name, "") for name in ("PYTEST_ADDOPTS", "npm_lifecycle_script")]
        scripts = [*call.task.files, *(p for p in programs.facts().watch if within(p, root))]
        self._folders = [up for up in ancestors(call.folder) if within(up, root)] or [root]
        self.hints = read_hints(" ".join([*programs.words(), *added]), scripts, self._folders)
        self._named = {self._name(path): by_option for path, by_option in programs.logs().items()}
        self._stamps = self._reports(key)
        self.trace = GitTrace(call.site, call.env)
        self.git = git_state(call.site, call.env)
        inputs = list(map(self._name, self.hints.caches))
        if self.hints.reads_reports and not self.hints.writes_reports:
            inputs += [name for name in {*self._stamps, ".coverage"} if ".coverage" in name]
        self._inputs = self._file_reads(inputs)
        # What is known to count before the flight, for those who would join it.
        self.known = self._inputs + self._git_reads(*[self.hints.asks_git or asked_git_before] * 2)

    def verify(self) -> Verified:
        call, key = self._call, self._key
        ran_git, asked_git = self.trace.asked()
        reads = self._inputs + self._git_reads(ran_git, asked_git or self.hints.asks_git)
        now = call.keys.reread(key)
        assert key.files and now.files
        old, new = manifest_of(key), manifest_of(now)
        changes = touched_files(old, new) if now.stamp != key.stamp else {}
        marks = marks_of(changes, now.files.listing, key.files.listing)
        stamps = self._reports(now)
        left = {name for name, stamp in stamps.items() if self._stamps.get(name) != stamp}
        # A log that the task is only given may be someone else's to write.
        logs = {n: {n} for n in left if self._named.get(n) is False and self._stamps[n]}
        scratch = Scratch(call.site, call.task.name)
        scratch.learn(
            marks | logs, *(_stamp(*pair) for pair in ((key, self._stamps), (now, stamps)))
        )
        own = scratch.among(marks)
        redirected = {
            path for path, how in changes.items() if how == "changed" and self._is_own_output(path)
        }
        edits = touches(old, new, but=own | redirected) if now.stamp != key.stamp else []
        edits += [f"{name} changed" for name in logs.keys() - scratch.among(logs)]
        if now.stamp != key.stamp and not edits and (not changes or now.watched != key.watched):
            edits = ["an input changed"]
        if now.files.listing is not key.files.listing and (
            moved := moved_folder(key.files.listing, call.site.root)
        ):
            edits += (
                [f"{moved} was moved"] if not any(p.startswith(f"{moved}/") for p in own) else []
            )
        if not key.digest:
            return Verified(key, reads)
        if own and not edits:
            key = call.keys.reread(key, content=True)
            edits = [] if key.stamp == now.stamp else ["an input changed"]
        changed = summary(edits) or call.keys.change_to(reads)
        remembered = stamps.keys() if self.hints.reads_reports else left | self._named.keys()
        reads += self._file_reads(sorted(remembered))
        return Verified(key, reads, changed, _advice(now, marks.keys() - own - redirected))

    def _git_reads(self, ran: bool, asked: bool) -> Reads:
        counted = self.git if asked else [VARIABLES] if ran else []
        return [(GIT, name, self.git[name]) for name in counted]

    def _file_reads(self, names: list[str]) -> Reads:
        return [(FILE, name, self._call.keys.digest_of(name)) for name in names]

    def _reports(self, key: Key) -> dict[str, int]:
        """The stamps of each report that is there, and of each log that an argument names."""
        assert key.files
        root, names = self._call.site.root, {*key.files.listing.reports, *self._named}
        if self._call.options.inputs:  # The walk has not seen the folders where tools put them.
            near = (f"{folder}/{name}" for folder in self._folders for name in state.names(folder))
            names.update(self._name(path) for path in near if _is_report(os.path.basename(path)))
        counts = (name for name in names if not self._call.keys.is_dropped(name))
        return {name: _stamps_under(os.path.join(root, name)) for name in counts}

    def _name(self, path: str) -> str:
        root = self._call.site.root
        return relative_path(path, root) if within(path, root) else path

    def _is_own_output(self, path: str) -> bool:
        """Whether the leader's output goes to a file, as with `> out.txt`."""
        with contextlib.suppress(OSError):
            status = os.stat(os.path.join(self._call.site.root, path))
            return any(os.path.samestat(status, own) for own in self._own_files)
        return False


def _is_report(name: str) -> bool:
    return bool(harmless.is_report(name)) or name in harmless.REPORT_FOLDERS


def _stamps_under(path: str) -> int:
    below = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return sum(map(files.signature, below), files.signature(path))


def _stamp(key: Key, reports: dict[str, int]) -> str:
    assert key.files
    return state.digest([state.digest(key.files.signatures), reports])


def _advice(key: Key, ignored: set[str]) -> str:
    assert key.files
    if not ignored:
        return ""
    top = ignored_top(key.files.listing)(min(ignored)) or min(ignored)
    return f"git ignores {top}, so list it in outputs if it is built, or in exclude if it is unread"
