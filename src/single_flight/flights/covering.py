"""Whether a flight's verdict covers a call that did not lead it."""

from collections.abc import Sequence

from single_flight.flights.flight import MANIFEST, Flight, Header
from single_flight.keys.gitstate import VARIABLES, git_state, tell_outer_flight
from single_flight.keys.key import GIT, Key
from single_flight.keys.listing import stirred_folder
from single_flight.model import Call, Outcome
lazy from single_flight.keys.manifest import (
    manifest_of,
    read_manifest,
    summary,
    touched_files,
    touches,
)
lazy from single_flight.keys.scratch import Scratch, marks_of, may_be_state


def why_not_join(call: Call, key: Key, flight: Flight, header: Header) -> str:
    progress = call.progress
    progress.git = git_state(call.site, call.env)
    # A flight that began after the call arrived covers its edits, whatever they were.
    if flight.id not in progress.earlier and header.call == progress.identity:
        progress.git = (header.git or {}) | {VARIABLES: progress.git[VARIABLES]}
        return _git_change(call, [read for read in header.reads if read[0] == GIT])
    if header.stamp != key.stamp and (edits := _edits_since(call, key, flight)):
        return edits
    assert key.files
    # A task with effects may have made the file, such as a database, and the user removed it.
    if not call.options.reuse and (
        folder := stirred_folder(key.files.listing, call.site.root, header.started)
    ):
        return f"a file has come and gone in {folder}"
    return call.keys.change_to(header.reads)


def why_not_covered(call: Call, header: Header, outcome: Outcome) -> str:
    """The same once the flight has ended, when all that it read is known."""
    if header.worktree == call.site.root:
        return _git_change(call, [read for read in outcome.reads if read[0] == GIT])
    if outcome.changed:
        return f"in the other worktree, {outcome.changed}"
    return call.keys.change_to(outcome.reads)


def _git_change(call: Call, reads: list[Sequence[str]]) -> str:
    if reads:
        tell_outer_flight(call.site, call.env)
    return next(
        (f"{name} changed" for _, name, was in reads if call.progress.git.get(name) != was), ""
    )


def _edits_since(call: Call, key: Key, flight: Flight) -> str:
    if not (old := read_manifest(flight.file(MANIFEST))) or not key.files:
        return "its inputs differ"
    changes = touched_files(old, new := manifest_of(key))
    marks = marks_of(changes, key.files.listing)
    own = Scratch(call.site, call.task.name).among(marks)
    own -= {path for path in own if changes[path] == "removed" and may_be_state(path, marks[path])}
    return summary(touches(old, new, but=own)) or ("" if own else "its inputs differ")
