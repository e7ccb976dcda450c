"""Whether a flight's verdict covers a call that did not lead it."""

import os
from collections.abc import Sequence

from single_flight.engine.context import Context
from single_flight.flights.flight import MANIFEST, Flight, Header
from single_flight.keys.gitstate import VARIABLES, git_state, tell_outer_flight
from single_flight.keys.sources import ASSUMED, FILE, GIT, UNTRACED
from single_flight.locks import lineage
from single_flight.model.key import Key, Read
from single_flight.model.miss import Miss
from single_flight.model.outcome import CANCELLED, FINISHED, LOST, VOID, Outcome
from single_flight.model.reads import Reads
from single_flight.model.sources import ALL_NAMES
from single_flight.output.fit import why_streams_differ
from single_flight.tree.listing import touched_folder
lazy from single_flight.keys.generated import generated
lazy from single_flight.keys.manifest import changed_files, read_manifest, touched_files, touches
lazy from single_flight.keys.scratch import Scratch, marks_of, may_be_state


class Covering:
    def __init__(
        self, context: Context, outputs: Sequence[os.stat_result], on_arrival: Key
    ) -> None:
        self._context = context
        self._call, self._keys = context.call, context.keys
        self._outputs = outputs
        self._on_arrival = on_arrival
        self._git: dict[str, str] = {}  # Git's state as the call joined.
        self._regenerated: set[str] = set()  # Its job wrote these again, under the flight.

    def why_not_join(
        self, flight: Flight, header: Header, is_earlier: bool, last_reads: Sequence[Read]
    ) -> Miss | None:
        """`last_reads` are those of the newest result that has the call's identity."""
        if why := header.private or why_streams_differ(header.input, header.layout, self._outputs):
            return Miss("streams", [why])
        if header.worktree != self._call.root:
            serves = self.is_equal(header) or self._likely_serves(flight, header, last_reads)
            serves = serves and bool(self._call.options.reuse) and flight.is_live()
            return None if serves else Miss("inputs")
        self._git, self._regenerated = git_state(self._context.workspace, self._call.env), set()
        # A flight that began after the call arrived covers its edits, whatever they were.
        if not is_earlier and header.call == self._on_arrival.call:
            self._git = {**header.git, VARIABLES: self._git[VARIABLES]}
            return self._git_change(header.reads)
        survey = self._keys.survey()
        if header.stamp != survey.stamp and (edits := self._edits_since(flight, header)):
            return edits
        # A task with effects may have made the file, such as a database, and the user removed it.
        listing, root = survey.files.listing, self._call.root
        folder = "" if self._call.options.reuse else touched_folder(listing, root, header.started)
        if folder:
            return Miss("transient", [f"a file has come and gone in {folder}"])
        return self._keys.check(header.reads)

    def is_equal(self, header: Header) -> bool:
        """Whether a flight in another worktree began with the call's own files."""
        return header.digest == self._keys.survey().digest

    def why_not_covered(self, header: Header, outcome: Outcome) -> str:
        """Why the outcome of a flight that the call has followed is not its verdict."""
        if outcome.ending in (LOST, VOID):
            return f"the flight was {outcome.why}"
        if outcome.private:
            return f"the leader's result is its own, as {outcome.private}"
        if outcome.ending == FINISHED:
            if why := why_streams_differ(outcome.ignored_input, outcome.layout, self._outputs):
                return why
            if outcome.status and header.sandbox != self._on_arrival.sandbox:
                return str(Miss("sandbox"))
        if header.worktree == self._call.root:
            if outcome.ending == FINISHED and outcome.status and self._regenerated:
                return f"it may have failed as {min(self._regenerated)} was being written again"
            reads = Reads(outcome.reads)
            return str(self._git_change(reads.only(GIT)) or self._show_outer_flight(reads) or "")
        if outcome.changed or outcome.ending == CANCELLED:
            return f"in the other worktree, {outcome.changed or 'it was cancelled'}"
        miss = Miss("bound") if outcome.bound else self._keys.check(Reads(outcome.reads))
        return str(miss or "")

    def _show_outer_flight(self, reads: Reads) -> Miss | None:
        """A traced flight around the call learns what the joined one read as that is checked."""
        learned = Reads(run for run in reads.runs if run[0] not in (ASSUMED, UNTRACED, GIT, FILE))
        if not (learned.runs and lineage.inside()):
            return None
        self._keys.read(self._on_arrival.request)
        return self._keys.check(learned)

    def _git_change(self, reads: Sequence[Read]) -> Miss | None:
        if asked := {name: was for source, name, was in reads if source == GIT}:
            tell_outer_flight(self._context.workspace, self._call.env)
        changed = (name for name, was in asked.items() if self._git.get(name) != was)
        return next((Miss("git", [f"{name} changed"]) for name in changed), None)

    def _edits_since(self, flight: Flight, header: Header) -> Miss | None:
        survey = self._keys.survey()
        if not (old := read_manifest(flight.file(MANIFEST))):
            return Miss("inputs")
        changes = touched_files(old, new := survey.manifest())
        marks = marks_of(changes, survey.files.listing)
        own = Scratch(self._context.workspace, self._call.task.name).among(marks)
        own -= {
            path for path in own if changes[path] == "removed" and may_be_state(path, marks[path])
        }
        again = generated(self._keys, changes.keys() & header.generated.keys())
        self._regenerated = {path for path, _ in again.items() & header.generated.items()} - own
        own |= self._regenerated
        return Miss.of(touches(old, new, but=own)) or (None if own else Miss("inputs"))

    def _likely_serves(self, flight: Flight, header: Header, last_reads: Sequence[Read]) -> bool:
        """Whether a traced flight's worktree differs only in what the task last left unread."""
        was_traced = last_reads and last_reads[0][0] == UNTRACED
        if not (header.traced and self._call.options.learn and was_traced):
            return False
        if self._call.fresh or not (theirs := read_manifest(flight.file(MANIFEST))):
            return False
        changes = changed_files(theirs, self._keys.survey().manifest())
        folders = {
            os.path.dirname(path) or "." for path, how in changes.items() if how != "changed"
        }
        listings = {*folders, ALL_NAMES} if folders else ()
        return {*changes, *listings}.isdisjoint(name for _, name, _ in last_reads)
