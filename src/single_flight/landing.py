"""What a keeper does between the end of a flight's work and the release of its locks."""

import contextlib
import os
import time

from single_flight import registry, state
from single_flight.flights.join import pointer
from single_flight.flights.keeper import Landing
from single_flight.keys.key import Key
from single_flight.keys.listing import moved_folder
from single_flight.keys.manifest import manifest_of, summary, touched_files, touches
from single_flight.locks.admission import record_usage
from single_flight.model import FINISHED, Call, Command, Event, Outcome
from single_flight.results import last, store
lazy from single_flight.results.housekeeping import tidy
lazy from single_flight.results.outputs import Outputs

# A call inside the flight had no turn, or timed out.
_PASSING_TROUBLES = (75, 124)


class Lander:
    """Made by the leader before the flight, and used by the keeper after it."""

    def __init__(self, call: Call, key: Key, private: str, varied: list[list[str]]) -> None:
        self._call = call
        self._key = key
        self._private = private
        self._hook = registry.hooks()
        self._varied = varied
        self._own_files = call.console.files()
        self._outputs = None
        if call.options.outputs:
            self._outputs = Outputs(call)
            self._before = self._outputs.stamps()

    def land(self, landing: Landing) -> Outcome:
        call, key = self._call, self._key
        outcome = self._judge(landing.outcome)
        if self._outputs:
            landing = landing._replace(built=self._outputs.record(self._before))
        stored = False
        if key.digest and outcome.ending == FINISHED and not outcome.why_unstored:
            landing = landing._replace(outcome=outcome)
            refusals = self._hook.single_flight_store(call=call, key=key, landing=landing)
            outcome = outcome._replace(unstored="; ".join(refusals))
            stored = not refusals
        landing = landing._replace(outcome=outcome)
        last.remember(call, key, landing, stored, self._varied)
        if not stored:
            store.keep_log(call, landing)
        if path := pointer(call, key):
            state.remove(path)
        finished = outcome.seconds if outcome.ending == FINISHED else None
        record_usage(call.site, call.task.name, outcome.peak, finished)
        self._hook.single_flight_observe(call=call, event=self._event(landing))
        tidy(call.site)
        return outcome

    def _judge(self, outcome: Outcome) -> Outcome:
        call, key = self._call, self._key
        outcome = outcome._replace(private=outcome.private or self._private)
        if outcome.status in _PASSING_TROUBLES:
            outcome = outcome._replace(unstored=f"exit {outcome.status} is no lasting failure")
        if not key.digest or outcome.ending != FINISHED:
            return outcome
        if isinstance(call.work, Command):
            outcome = recheck_state(call, key, outcome)
        try:
            change = self._change_since(call.keys.reread(key))
        except Exception as error:  # Whatever it is, other worktrees must not take the verdict.
            change = f"its inputs went ({error})"
        return outcome._replace(changed=change or outcome.changed)

    def _change_since(self, now: Key) -> str:
        """What happened to the inputs during the flight, if anything."""
        key = self._key
        assert key.files and now.files
        if now.stamp != key.stamp:
            old, new = manifest_of(key), manifest_of(now)
            written = (path for path, how in touched_files(old, new).items() if how == "changed")
            own = set(filter(self._is_own_output, written))
            edits = touches(old, new, but=own)
            if edits or not own or now.watched != key.watched:
                return summary(edits) or "an input changed"
        stirred = now.files.listing is not key.files.listing
        moved = stirred and moved_folder(key.files.listing, self._call.site.root)
        return f"{moved} was moved" if moved else ""

    def _is_own_output(self, path: str) -> bool:
        """Whether the leader's output goes to a file, as with `> out.txt`."""
        with contextlib.suppress(OSError):
            status = os.stat(os.path.join(self._call.site.root, path))
            return any(os.path.samestat(status, own) for own in self._own_files)
        return False

    def _event(self, landing: Landing) -> Event:
        call, outcome = self._call, landing.outcome
        return Event(
            kind="flight",
            task=call.task.name,
            worktree=call.site.root,
            start=time.time() - outcome.seconds,
            seconds=outcome.seconds,
            verdict=outcome.verdict,
            flight=landing.flight.id,
            reason=outcome.why or outcome.why_unstored,
            cost=outcome.seconds,
            cpu=outcome.cpu,
            peak=outcome.peak,
            stamp=self._key.stamp[:12],
            reuse=bool(call.options.reuse),
        )


def recheck_state(call: Call, key: Key, outcome: Outcome) -> Outcome:
    """Ask the `key` option again. A function's leader does it, as a callable may need its host."""
    if not key.digest:
        return outcome
    try:
        same = call.keys.state() == key.request["key"]
    except Exception:
        same = False
    return outcome if same else outcome._replace(changed="its key changed")
