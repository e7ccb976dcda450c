"""What a keeper does between the end of a flight's work and the release of its locks."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator

from single_flight.engine.context import MOST_OFFERS, Context, cause_of
from single_flight.engine.siblings import had_company, left_reports
from single_flight.flights.finding import announcement
from single_flight.flights.keeper import FinishedFlight
from single_flight.history import last
from single_flight.keys.flight_reads import FlightReads, Verified
from single_flight.locks.usage import Used, record_usage
from single_flight.model.call import Command
from single_flight.model.events import Event
from single_flight.model.outcome import FINISHED, KILLED, VOID, Outcome, outcome_of
from single_flight.model.reads import Reads
from single_flight.model.result import Result
from single_flight.model.sources import Trace, Tracer
from single_flight.model.units import show_size
from single_flight.output.log import blocks
from single_flight.results.logs import LONGEST_LOG, keep_log
from single_flight.results.seal import sealed
from single_flight.workspace import state
lazy from single_flight.engine.sharing import Upload
lazy from single_flight.results.housekeeping import tidy
lazy from single_flight.results.outputs import Built, Outputs

_PASSING_TROUBLES = (75, 124)  # A call inside the flight had no turn, or timed out.


class Finishing:
    """Made by the leader before the flight, and used by the keeper after it."""

    def __init__(
        self,
        context: Context,
        reads: FlightReads | None,
        tracer: Tracer | None,
        private: str,
        varied: list[list[str]],
        untraced: str,
        upload: Upload | None,
    ) -> None:
        self._context, self._call, self._key = context, context.call, context.keys.key
        self._reads, self._tracer = reads, tracer
        self._private, self._varied, self._untraced = private, varied, untraced
        self._began, self._upload = time.time(), upload
        self._outputs = None
        if self._call.options.outputs:
            self._outputs = Outputs(self._call, context.workspace, self._key.call)
            self._before = self._outputs.stamps()

    def killed_by_its_output(self, failure: Outcome, tail: bytes) -> Outcome:
        try:
            cause = self._context.hook.single_flight_killed(
                call=self._call, status=failure.status, tail=tail
            )
        except Exception as error:  # It may have been a kill.
            return failure._replace(unstored=cause_of(error))
        if isinstance(cause, str):
            return failure._replace(unstored=cause)
        return outcome_of(-cause) if cause else failure

    def recheck_key(self, outcome: Outcome) -> Outcome:
        """Ask the `key` option again. A function's leader does, as a callable may need its host."""
        if not self._call.options.reuse or not self._key.identity:
            return outcome
        with contextlib.suppress(Exception):
            if self._context.keys.key_option() == self._key.request["key"]:
                return outcome
        return outcome._replace(changed="its key changed")

    def finish(self, flight: FinishedFlight) -> Outcome:
        context, call, workspace = self._context, self._call, self._context.workspace
        outcome, trace, verified = self._judge(flight.outcome)
        if outcome.status and verified and had_company(context, flight.id, self._began):
            company = f"it had company, as another call of {call.task.name} ran beside it"
            outcome = outcome._replace(unstored=company)
        written = trace.writes if trace and not trace.gaps else None
        built = self._outputs.record(self._before, written) if self._outputs else None
        reads = Reads.of(verified.reads if verified else ())
        result = Result(
            self._key.identity, reads, outcome, flight.id, time.time(), call.root,
            flight.size, flight.checksum, self._key.sandbox, flight.terminals,
            landmarks=frozendict(workspace.landmarks),
        )  # fmt: skip
        stored = False
        if context.stores and outcome.ending == FINISHED and not outcome.why_unstored:
            outcome = outcome._replace(unstored=self._store(result, flight, built))
            stored = not outcome.unstored
        if not stored:
            keep_log(workspace, call.task.name, result._replace(reads=[]), self._log(flight))
        outcome = outcome._replace(reads=reads.runs)
        assumed = "; ".join(trace.gaps) if trace else self._untraced
        learned = trace.reads if trace else ()
        last.remember(call, self._key, flight.path, outcome, stored, self._varied, assumed, learned)
        state.remove(announcement(workspace, self._key, flight.id))
        seconds = outcome.seconds if outcome.ending == FINISHED else None
        reports = bool(verified and call.options.reuse and left_reports(context, outcome, trace))
        used = Used(outcome.peak, seconds, outcome.cpu, reports)
        record_usage(workspace, call.task.name, self._key.variant, used)
        with contextlib.suppress(Exception):  # An observer has no say in the outcome.
            event = self._event(flight.id, outcome)
            context.hook.single_flight_observe(call=call, event=event, workspace=workspace)
        tidy(workspace)
        return outcome

    def will_upload(self, outcome: Outcome) -> bool:
        return bool(self._upload and self._upload.is_due(outcome))

    def wait_for_upload(self, is_lost: Callable[[], object]) -> None:
        if self._upload:
            self._upload.wait(is_lost)

    def _judge(self, outcome: Outcome) -> tuple[Outcome, Trace | None, Verified | None]:
        outcome = outcome._replace(private=outcome.private or self._private)
        if outcome.status in _PASSING_TROUBLES:
            outcome = outcome._replace(unstored=f"exit {outcome.status} is no lasting failure")
        if not (reads := self._reads):
            return outcome, None, None
        trace = None
        try:
            if outcome.ending == FINISHED and isinstance(self._call.work, Command):
                outcome = self.recheck_key(outcome)
            if outcome.ending in (FINISHED, KILLED):
                reads.look_again()
                trace = self._finish_trace()
            if trace and trace.void:
                why = f"void, as {trace.void}, which tracing disturbs"
                return Outcome(75, VOID, why), None, None
            if outcome.ending != FINISHED:
                return outcome, None, None
            found = reads.verify(trace)
        except Exception as error:  # Whatever it is, other worktrees must not take the verdict.
            return outcome._replace(changed=f"its inputs went ({error})"), None, None
        finally:
            reads.git_trace.remove()
        outcome = outcome._replace(
            changed=found.changed or outcome.changed,
            unstored=found.unstored or outcome.unstored,
            private=outcome.private or found.private,
        )
        return outcome, trace, found

    def _finish_trace(self) -> Trace | None:
        try:
            return self._tracer.finish() if self._tracer else None
        except Exception as error:
            return Trace(gaps=[f"the tracer failed: {cause_of(error)}"])

    def _store(self, result: Result, flight: FinishedFlight, built: Built | None) -> str:
        """Put the result in every local store. If none takes it, say why."""
        stores = [store for store in self._context.stores if not store.remote]
        for store in stores if not result.outcome.passed else ():
            with contextlib.suppress(Exception):  # Even if it cannot be kept, it disproves a pass.
                listed = store.results(result.identity)
                for earlier in list(itertools.islice(listed, MOST_OFFERS)):
                    if earlier.outcome.passed and not self._context.keys.check(earlier.reads):
                        store.forget(earlier)
        if flight.size > LONGEST_LOG:
            return f"its output is over {show_size(LONGEST_LOG)}"
        if built and built.missing and result.outcome.passed:
            return f"outputs: {built.missing} matches nothing"
        result = sealed(built.added_to(result) if built else result)
        refusals = []
        for store in stores:
            body = itertools.chain(self._log(flight), built.blocks() if built else ())
            try:
                store.put(result, body)
            except Exception as error:
                refusals.append(cause_of(error))
        return "; ".join(refusals) if len(refusals) == len(stores) else ""

    def _log(self, flight: FinishedFlight) -> Iterator[bytes]:
        with open(flight.log, "rb", buffering=0, closefd=False) as log:
            yield from blocks(log, 0, flight.size)

    def _event(self, flight: str, outcome: Outcome) -> Event:
        return Event(
            kind="flight",
            task=self._call.task.name,
            worktree=self._call.root,
            start=time.time() - outcome.seconds,
            seconds=outcome.seconds,
            verdict=outcome.verdict,
            flight=flight,
            reason=outcome.why or outcome.why_unstored,
            cost=outcome.seconds,
            cpu=outcome.cpu,
            peak=outcome.peak,
            stamp=self._reads.before.stamp[:12] if self._reads else "",
            reuse=bool(self._call.options.reuse),
        )
