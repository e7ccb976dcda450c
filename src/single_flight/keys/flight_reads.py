"""What a flight has read, by its trace or by assumption, and whether that changed in flight."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from single_flight.keys.assumed import Survey
from single_flight.keys.gitstate import CONFIG, VARIABLES, GitTrace, git_state
from single_flight.keys.hints import hints_of
from single_flight.keys.manifest import touched_files, touches
from single_flight.keys.programs import Programs
from single_flight.keys.reader import KeyReader
from single_flight.keys.scratch import Scratch, marks_of
from single_flight.keys.sources import ASSUMED, FILE, GIT, UNTRACED
from single_flight.model.key import Read
from single_flight.model.miss import Change, Miss
from single_flight.model.sources import Trace
from single_flight.system import files
from single_flight.system.paths import relative_path, within
from single_flight.tree import harmless
from single_flight.tree.listing import ignored_top, moved_folder
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace


class Verified(NamedTuple):
    reads: list[Read]
    changed: str = ""
    unstored: str = ""
    private: str = ""


class FlightReads:
    """Made by the leader before the flight, and asked by the keeper after it."""

    def __init__(
        self,
        keys: KeyReader,
        workspace: Workspace,
        own_files: Sequence[os.stat_result],
        asked_git_before: bool,
    ) -> None:
        """`own_files` are those behind the leader's standard output and error."""
        self._keys, self._workspace, self._own_files = keys, workspace, own_files
        self._call = call = keys.call
        self.before = self._after = keys.survey()
        programs = Programs(call, workspace, "")
        self._hints = hints = hints_of(keys, workspace)
        self._folders = hints.folders
        self._named = {self._name(path): by_option for path, by_option in programs.logs().items()}
        self._stamps = self._reports(self.before)
        self.git_trace = GitTrace(workspace, call.env)
        self.git = git_state(workspace, call.env)
        inputs = list(map(self._name, hints.caches))
        if hints.reads_reports and not hints.writes_reports:
            inputs += [name for name in {*self._stamps, ".coverage"} if ".coverage" in name]
        self._inputs = self._file_reads(inputs) + keys.plugin_facts()
        # What is known to count before the flight, for those who would join it.
        asks_git = hints.asks_git or asked_git_before
        self.known = self._inputs + self._git_reads(self.git if asks_git else ())
        self.is_local = bool(inputs or hints.asks_git or hints.writes_reports)

    def look_again(self) -> None:
        self._keys.read(self.before.key.request)
        self._after = self._keys.survey(content=False)

    def verify(self, trace: Trace | None) -> Verified:
        """What the result rests on. Ask after `look_again`."""
        learned = trace and not trace.gaps
        reads = self._inputs + self._git_reads(self._asked_of_git(trace))
        stamps = self._reports(self._after)
        left = {name for name, stamp in stamps.items() if self._stamps.get(name) != stamp}
        edits, digest, advice = self._edits(stamps, left)
        if not self._call.options.reuse:
            return Verified(reads)
        changed = str(self._keys.check(reads) or "")
        unstored = "it depends on a cache that we cannot see" if self._hints.unseen_cache else ""
        private = trace.changed if trace and self._followers_missed(trace) else ""
        if trace and learned:
            was, now = self.before.key, self._after.key
            key_changed = (was.identity, was.watched) != (now.identity, now.watched)
            changed = changed or trace.changed or (edits if key_changed else "")
            anchor = Read(UNTRACED, "", "touched" if edits else digest)
            return Verified([anchor, *reads, *trace.reads], changed, unstored, private)
        remembered = stamps.keys() if self._hints.reads_reports else left | self._named.keys()
        reads = [Read(ASSUMED, "", digest), *reads, *self._file_reads(sorted(remembered))]
        reads += trace.reads if trace else ()
        return Verified(reads, edits or changed or private, (edits and advice) or unstored, private)

    def _followers_missed(self, trace: Trace) -> bool:
        """Whether one may have come after a change, as they compare only the assumed reads."""
        return bool(trace.edited) and not trace.edited.issubset(
            touched_files(self.before.manifest(), self._after.manifest())
        )

    def _edits(self, stamps: dict[str, int], left: set[str]) -> tuple[str, str, str]:
        """What happened to the assumed reads, their digest with the scratch as left, and advice."""
        before, after = self.before, self._after
        old, new = before.manifest(), after.manifest()
        touched = after.stamp != before.stamp
        changes = touched_files(old, new) if touched else {}
        marks = marks_of(changes, after.files.listing, before.files.listing)
        # A log that was there, and that the task is only given, may be someone else's to write.
        logs = {
            name: {name} for name in left if self._named.get(name) is False and self._stamps[name]
        }
        scratch = Scratch(self._workspace, self._call.task.name)
        scratch.learn(marks | logs, _stamp(before, self._stamps), _stamp(after, stamps))
        own = scratch.among(marks)
        redirected = {
            path for path, how in changes.items() if how == "changed" and self._is_own_output(path)
        }
        found = touches(old, new, but=own | redirected) if touched else []
        found += [Change("file", name, "changed") for name in logs.keys() - scratch.among(logs)]
        edits = str(Miss.of(found) or "")
        if touched and not edits and (not changes or after.watched != before.watched):
            edits = "an input changed"
        relisted = not edits and after.files.listing is not before.files.listing
        moved = relisted and moved_folder(before.files.listing, self._call.root)
        if moved and not any(path.startswith(f"{moved}/") for path in own):
            edits = f"{moved} was moved"
        digest = before.digest
        if own and digest and not edits:
            read = self._keys.survey(content=True)
            digest, edits = read.digest, "" if read.stamp == after.stamp else "an input changed"
        return edits, digest, _advice(after, marks.keys() - own - redirected)

    def _asked_of_git(self, trace: Trace | None) -> Iterable[str]:
        ran, asked = self.git_trace.asked()
        if trace and not trace.gaps:
            asked = trace.git == "state"
        elif self._hints.asks_git or (trace and trace.git == "state"):
            asked = True
        read = [CONFIG] if trace and trace.git and CONFIG in self.git else []
        return self.git if asked else read + [VARIABLES] * ran

    def _git_reads(self, names: Iterable[str]) -> list[Read]:
        return [Read(GIT, name, self.git[name]) for name in names]

    def _file_reads(self, names: list[str]) -> list[Read]:
        return [Read(FILE, name, self._keys.inputs.digest_of(name)) for name in names]

    def _reports(self, survey: Survey) -> dict[str, int]:
        """The stamps of each report that is there, and of each log that an argument names."""
        root, names = self._call.root, {*survey.files.listing.reports, *self._named}
        if self._call.options.inputs:  # The walk has not seen the folders where tools put them.
            near = (f"{folder}/{name}" for folder in self._folders for name in state.names(folder))
            names.update(self._name(path) for path in near if _is_report(os.path.basename(path)))
        counts = (name for name in names if not self._call.keys.is_excluded(name))
        return {name: _stamps_under(os.path.join(root, name)) for name in counts}

    def _name(self, path: str) -> str:
        root = self._call.root
        return relative_path(path, root) if within(path, root) else path

    def _is_own_output(self, path: str) -> bool:
        """Whether the leader's output goes to a file, as with `> out.txt`."""
        with contextlib.suppress(OSError):
            status = os.stat(os.path.join(self._call.root, path))
            return any(os.path.samestat(status, own) for own in self._own_files)
        return False


def _is_report(name: str) -> bool:
    return bool(harmless.is_report(name)) or name in harmless.REPORT_FOLDERS


def _stamps_under(path: str) -> int:
    below = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return sum(map(files.signature, below), files.signature(path))


def _stamp(survey: Survey, reports: dict[str, int]) -> str:
    return state.digest([state.digest(survey.files.signatures), reports])


def _advice(survey: Survey, ignored: set[str]) -> str:
    if not ignored:
        return ""
    top = ignored_top(survey.files.listing)(min(ignored)) or min(ignored)
    return f"git ignores {top}, so list it in outputs if it is built, or in exclude if it is unread"
