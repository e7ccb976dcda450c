"""What a keeper does between the end of a flight's work and the release of its locks."""

import time

from single_flight import registry, state
from single_flight.flights.join import pointer
from single_flight.flights.keeper import Landing
from single_flight.keys.assumed import AssumedReads
from single_flight.keys.key import Key
from single_flight.locks.admission import record_usage
from single_flight.model import FINISHED, Call, Command, Event, Outcome
from single_flight.results import last, store
lazy from single_flight.results.housekeeping import tidy
lazy from single_flight.results.outputs import Outputs

# A call inside the flight had no turn, or timed out.
_PASSING_TROUBLES = (75, 124)


class Lander:
    """Made by the leader before the flight, and used by the keeper after it."""

    def __init__(
        self,
        call: Call,
        key: Key,
        private: str,
        varied: list[list[str]],
        reads: AssumedReads | None,
    ) -> None:
        self._call = call
        self._key = key
        self._private = private
        self._hook = registry.hooks()
        self._varied = varied
        self._reads = reads
        self._outputs = None
        if call.options.outputs:
            self._outputs = Outputs(call)
            self._before = self._outputs.stamps()

    def land(self, landing: Landing) -> Outcome:
        outcome = self._judge(landing.outcome)
        call, key = self._call, self._key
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
        if not self._reads:
            return outcome
        if isinstance(call.work, Command) and outcome.ending == FINISHED:
            outcome = recheck_state(call, key, outcome)
        try:
            if outcome.ending != FINISHED:
                return outcome
            found = self._reads.verify()
        except Exception as error:  # Whatever it is, other worktrees must not take the verdict.
            return outcome._replace(changed=f"its inputs went ({error})")
        finally:
            self._reads.trace.remove()
        self._key = found.key
        if self._reads.hints.unseen_cache:
            outcome = outcome._replace(unstored="it depends on a cache that we cannot see")
        unstored = found.advice if found.changed else outcome.unstored
        return outcome._replace(
            changed=found.changed or outcome.changed, reads=found.reads, unstored=unstored
        )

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
