"""Checks what plugins offer. No result or flight answers a call unless the judge accepts it."""

import itertools
import os
import time
from collections.abc import Iterator, Sequence

from single_flight.engine.context import MOST_OFFERS, Context
from single_flight.flights.flight import CANCEL, ENDED, HEADER, Flight, Header, flights_of
from single_flight.keys.sources import ASSUMED, UNTRACED
from single_flight.model.key import Key, Read
from single_flight.model.miss import Miss
from single_flight.model.outcome import ORDERED
from single_flight.model.result import Result, Running, Store, Stored
from single_flight.model.units import show_duration
from single_flight.output.fit import why_streams_differ
from single_flight.results.seal import is_intact
lazy from single_flight.engine.covering import Covering
lazy from single_flight.flights.servers import is_our_server
lazy from single_flight.locks import lineage

_MOST_REFUSALS = 20  # A store may offer another useless result each time that it is asked.
_FAILURES = ("failed", "sandbox")  # A failure disproves the passes before it, in any store.


class Judge:
    def __init__(self, context: Context, outputs: Sequence[os.stat_result] = ()) -> None:
        """`outputs` are the files behind the caller's standard output and error."""
        self._context = context
        self._outputs = outputs
        self._covering: Covering | None = None
        self._earlier: set[str] = set()  # The flights that began before the call arrived.
        self.passed_over: set[str] = set()  # Those that it will not join, or not again.
        self.refused: dict[str, Miss] = {}  # Those whose results it could not use, and why.
        self.refusal: Miss | None = None  # Why it last could not join one that was running.
        self.stores = [store for store in context.stores if not store.remote]
        self._last_reads: Sequence[Read] = ()
        for flight, suffixes in flights_of(context.workspace, context.call.task.name):
            self._earlier.add(flight.id)
            # One with no header yet is being set up, and may not have taken its latch.
            if ENDED in suffixes or (HEADER in suffixes and not flight.is_live()):
                self.passed_over.add(flight.id)
        self.key: Key = context.keys.read()
        self._on_arrival = self.key

    def look_again(self) -> None:
        self.key = self._context.keys.read()

    def fresh_result(self) -> Stored | Miss:
        if len(self.refused) >= _MOST_REFUSALS:
            return next(iter(self.refused.values()))
        misses = []
        # Stores are asked one by one, so that one which fails takes no other with it.
        for offer in itertools.chain.from_iterable(map(self._results_in, self.stores)):
            if isinstance(offer, Miss):
                misses.append(offer)
            elif miss := self._objection(offer.result):
                misses.append(miss)
                if miss.code in _FAILURES:
                    break
            else:
                return offer
        return min(misses, key=_vagueness, default=Miss("no result"))

    def covering_flight(self) -> Running | None:
        found = (flight for flight, header in self._flights() if self._covers(flight, header))
        return next((Running(flight.path) for flight in found), None)

    @property
    def covering(self) -> Covering:
        if not self._covering:
            self._covering = Covering(self._context, self._outputs, self._on_arrival)
        return self._covering

    def _results_in(self, store: Store) -> Iterator[Stored | Miss]:
        """Only the plugin's own faults are survived: the caller's errors are not thrown in here."""
        call, hook = self._context.call, self._context.hook
        with self._context.surviving("a plugin's search for a result"):
            offers = hook.single_flight_reuse(call=call, key=self.key, stores=[store])
            if isinstance(offers, Miss):
                yield Miss("plugin", [str(offers)])
                return
            for result, holder in itertools.islice(offers or (), MOST_OFFERS):
                if result.identity != self.key.identity:
                    continue
                yield Stored(result, holder) if is_intact(result) else Miss("damaged")
                if time.time() - result.stored > call.options.reuse:
                    return  # The rest are older still.

    def _flights(self) -> Iterator[tuple[Flight, Header | None]]:
        call, workspace, hook = self._context.call, self._context.workspace, self._context.hook
        with self._context.surviving("a plugin's search for a flight"):
            offers = hook.single_flight_join(call=call, key=self.key, workspace=workspace)
            offers = () if isinstance(offers, Miss | None) else offers
            for offer in itertools.islice(offers, MOST_OFFERS):
                flight = Flight(workspace, offer.path)
                if call.options.port or flight.id not in self.passed_over:
                    yield flight, flight.header()

    def _objection(self, result: Result) -> Miss | None:
        """Why a result with the call's identity does not answer it."""
        call, outcome, reads = self._context.call, result.outcome, result.reads
        anchor = reads[0][0] if reads else ""
        if anchor != ASSUMED and not (anchor == UNTRACED and len(reads) > 1):
            return Miss("damaged")
        self._last_reads = self._last_reads or reads
        if miss := self._context.keys.check(reads):
            return miss
        if not 0 <= (age := time.time() - result.stored) <= call.options.reuse:
            return Miss("expired", [show_duration(age)])
        if outcome.verdict not in ("passed", "failed") or outcome.why_unstored:
            return Miss("damaged")
        # Callers share a failure that came while they waited, as its followers do.
        if not (outcome.passed or call.options.reuse_failures or result.stored > call.arrived):
            return Miss("failed")
        if not outcome.passed and result.sandbox != self.key.sandbox:
            return Miss("sandbox")
        # Git merges a hook's streams, and there a pass is wanted for its verdict alone.
        layout = ORDERED if outcome.passed and "GIT_EXEC_PATH" in call.env else outcome.layout
        if why := why_streams_differ(outcome.ignored_input, layout, self._outputs):
            return Miss("streams", [why])
        if outcome.bound and self._context.workspace.moves_from(result.worktree, result.landmarks):
            return Miss("bound")
        return self.refused.get(result.flight)

    def _covers(self, flight: Flight, header: Header | None) -> bool:
        call = self._context.call
        if call.options.port:
            return is_our_server(call, flight)
        if not header:
            return False
        why: Miss | None = Miss("inputs")
        stopping = flight.has(CANCEL) or any(map(flight.id.endswith, lineage.inside()))
        # Only the task's own folder shows whether a flight here began before the call arrived.
        folder = flight.path.removesuffix(f"/flights/{flight.id}")
        is_own = folder in self._context.workspace.task_folders(call.task.name)
        if not stopping and (is_own or header.worktree != call.root):
            is_earlier = flight.id in self._earlier
            why = self.covering.why_not_join(flight, header, is_earlier, self._last_reads)
            if why and is_earlier and flight.is_live():  # Later ones are the queue moving.
                self.refusal = why
                self._context.say(f"cannot join the running {call.task.name}: {why}")
        if why:
            self.passed_over.add(flight.id)
        return not why


def _vagueness(miss: Miss) -> int:
    """Of several misses, the first that names its cause is the one to tell."""
    return {"no result": 2, "inputs": 1}.get(miss.code, 0)
