"""Checks what plugins offer. No result or flight answers a call unless the judge accepts it."""

import os
import time
from collections.abc import Iterable, Sequence

from single_flight.engine.context import Context
from single_flight.flights.flight import CANCEL, ENDED, HEADER, Flight, flights_of
from single_flight.keys.sources import ANCHORS
from single_flight.locks import lineage
from single_flight.model.key import Key, Read
from single_flight.model.miss import Miss
from single_flight.model.outcome import ORDERED
from single_flight.model.result import Result, Running, Store, Stored
from single_flight.model.units import show_duration
from single_flight.output.fit import why_streams_differ
lazy from single_flight.engine.covering import Covering
lazy from single_flight.flights.servers import is_our_server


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
        call, hook = self._context.call, self._context.hook
        misses = []
        for stores in self._one_by_one():
            with self._context.surviving("a store"):
                offers = hook.single_flight_reuse(call=call, key=self.key, stores=stores)
                if isinstance(found := self._first_fresh(offers or ()), Stored):
                    return found
                misses.append(found)
                if found.code in ("failed", "sandbox"):  # No other store's pass outweighs that.
                    break
        return min(misses, key=_vagueness, default=Miss("no result"))

    def covering_flight(self) -> Running | None:
        call, workspace = self._context.call, self._context.workspace
        offers: Iterable[Running] = ()
        with self._context.surviving("a plugin's search for a flight"):
            found = self._context.hook.single_flight_join(
                call=call, key=self.key, workspace=workspace
            )
            offers = (
                [Running(*each) for each in found] if not isinstance(found, Miss | None) else ()
            )
        return next((each for each in offers if self._covers(Flight(workspace, each.path))), None)

    @property
    def covering(self) -> Covering:
        if not self._covering:
            self._covering = Covering(self._context, self._outputs, self._on_arrival)
        return self._covering

    def _one_by_one(self) -> list[list[Store]]:
        """So that one which fails takes no other with it."""
        return [[store] for store in self.stores] or [[]]

    def _first_fresh(self, offers: Iterable[Stored] | Miss) -> Stored | Miss:
        if isinstance(offers, Miss):
            return Miss("plugin", [str(offers)])
        misses = []
        for stored in offers:
            result = stored.result
            if result.identity != self.key.identity or not any(
                r.source in ANCHORS for r in result.reads[:1]
            ):
                continue
            self._last_reads = self._last_reads or result.reads
            age = time.time() - result.stored
            expired = not 0 <= age <= self._context.call.options.reuse
            miss = self._context.keys.check(result.reads)
            if not miss and expired:
                miss = Miss("expired", [show_duration(age)])
            if not (miss := miss or self._objection(stored)):
                return stored
            misses.append(miss)
            if miss.code in ("failed", "sandbox") or (expired and age > 0):
                break  # A failure disproves the passes before it.
        return min(misses, key=_vagueness, default=Miss("no result"))

    def _objection(self, stored: Stored) -> Miss | None:
        """Why a result whose reads hold does not answer this caller."""
        call, result, outcome = self._context.call, stored.result, stored.result.outcome
        if outcome.verdict not in ("passed", "failed") or outcome.why_unstored:
            return Miss("damaged")
        if not outcome.passed and not (call.options.reuse_failures or self._waited_for(result)):
            return Miss("failed")
        if not outcome.passed and result.sandbox != self.key.sandbox:
            return Miss("sandbox")
        # Git merges a hook's streams, and there a pass is wanted for its verdict alone.
        layout = ORDERED if outcome.passed and "GIT_EXEC_PATH" in call.env else outcome.layout
        if why := why_streams_differ(outcome.ignored_input, layout, self._outputs):
            return Miss("streams", [why])
        if outcome.bound and result.worktree != call.root:
            return Miss("bound")
        return self.refused.get(result.flight)

    def _waited_for(self, result: Result) -> bool:
        """Callers share a failure that came while they waited, as its followers do."""
        return result.stored > self._context.call.arrived

    def _covers(self, flight: Flight) -> bool:
        call = self._context.call
        if call.options.port:
            return is_our_server(call, flight)
        if flight.id in self.passed_over or not (header := flight.header()):
            return False
        why: Miss | None = Miss("inputs")
        stopping = flight.has(CANCEL) or any(map(flight.id.endswith, lineage.inside()))
        if not stopping and header.task == call.task.name:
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
