"""Whether a flight's verdict covers a call that did not lead it."""

from single_flight.flights.flight import MANIFEST, Flight, Header
from single_flight.keys.key import Key
from single_flight.model import Call, Outcome
lazy from single_flight.keys.manifest import manifest_of, read_manifest, summary, touches


def why_not_join(call: Call, key: Key, flight: Flight, header: Header) -> str:
    # A flight that began after the call arrived covers its edits, whatever they were.
    later = flight.id not in call.progress.earlier and header.call == call.progress.identity
    if later or header.stamp == key.stamp:
        return ""
    theirs = read_manifest(flight.file(MANIFEST))
    return (theirs and summary(touches(theirs, manifest_of(key)))) or "its inputs differ"


def why_not_covered(call: Call, header: Header, outcome: Outcome) -> str:
    """The same once the flight has ended, when all that it read is known."""
    if header.worktree != call.site.root and outcome.changed:
        return f"in the other worktree, {outcome.changed}"
    return ""
