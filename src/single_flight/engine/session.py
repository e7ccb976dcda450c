"""The protocol's steps for one call, and what has happened to that call so far."""

import contextlib
import importlib
import time
from collections.abc import Iterator, Mapping

from single_flight import protocol
from single_flight.engine.context import Context
from single_flight.engine.judge import Judge
from single_flight.flights.flight import Flight
from single_flight.model.events import Event
from single_flight.model.miss import Miss
from single_flight.model.outcome import KILLED, LOST, VOID, Outcome
from single_flight.model.result import Result, Running, Stored
from single_flight.output.console import Console
from single_flight.output.playback import move_value
lazy from single_flight.engine.following import Following
lazy from single_flight.engine.leading import Leading
lazy from single_flight.engine.replaying import replay
lazy from single_flight.engine.sharing import fetch
lazy from single_flight.engine.siblings import request_of
lazy from single_flight.flights.servers import wait_until_up
lazy from single_flight.locks.queueing import queue_to_run
lazy from single_flight.locks.turn import Turn

_MOST_LOSSES = 5
_MOST_DEFERRALS = 20  # A plugin may make an offer only when the call is about to run.
_OUT_OF_MEMORY = 128 + 9  # A system that runs out of memory sends SIGKILL.
_LIKELY_TO_LEAD = 0.1  # Seconds in the queue. Most callers that will join have done so by then.


class Session:
    def __init__(self, context: Context, console: Console) -> None:
        self._context, self._call, self._console = context, context.call, console
        self._turn: Turn
        self._judge: Judge
        self.how = ""  # reused, joined or ran
        self._flight = ""  # The flight whose output the caller has been shown.
        self._why: Miss | None = None  # Why it had to run.
        self._remote: Result | Miss | None = None  # What the remote stores last had for it.
        self._fetched: set[str] = set()  # The flights whose results it has brought from them.
        self._waited = self._killed_at = 0.0
        self._losses = self._deferrals = 0
        self._took_input = False  # Its task may have read input, which a rerun would lack.

    def perform(self) -> Outcome:
        """Ask until the call has an outcome that stands."""
        self._judge = Judge(self._context, self._console.files())
        while True:
            shown = self._flight
            self._console.start_over()
            outcome = protocol.answer(self._call, self._judge, self)
            if self._flight == shown:
                self._console.carry_on()
            if outcome and not self._tries_again(outcome):
                return outcome
            self._judge.look_again()

    @contextlib.contextmanager
    def queue(self) -> Iterator[None]:
        self._turn = queue_to_run(request_of(self._context), self._context.workspace, self._console)
        self._turn.killed_at = self._killed_at
        try:
            yield
        finally:
            self._waited += self._turn.waited
            self._turn.release()

    def take_turn(self) -> bool:
        if not self._turn.take():
            if self._turn.waited > _LIKELY_TO_LEAD:
                importlib.import_module("single_flight.engine.leading")
            return False
        if self._turn.waited:
            self._judge.look_again()
        if len(self._judge.stores) < len(self._context.stores):
            self._remote = fetch(self._context, self._console, self._judge, self._turn.keep)
            if isinstance(self._remote, Result):
                self._fetched.add(self._remote.flight)
        return True

    def replay(self, stored: Stored, shown: bool = False) -> Outcome | None:
        result = stored.result
        fetched = result.flight in self._fetched
        if miss := replay(self._context, self._console, stored, shown, fetched):
            self._judge.refused[result.flight] = miss
            return None
        if not shown:
            self.how, self._flight = "reused", result.flight
        return self._as_here(result.outcome, result.worktree, result.landmarks)

    def follow(self, running: Running) -> Outcome | None:
        call, judge, flight = self._call, self._judge, Flight(self._context.workspace, running.path)
        if call.options.port:
            outcome = wait_until_up(call, self._console, flight)
            self.how, self._flight = ("joined", flight.id) if outcome else ("", "")
            return outcome
        judge.passed_over.add(flight.id)
        if not (header := flight.header()):
            return None
        following = Following(self._context, self._console, flight, header)
        elsewhere = header.worktree != call.root
        if not following.presence.take():
            following.presence.close()
            return None
        if elsewhere and not judge.covering.is_equal(header):
            following.wait()
            return None
        self.how, self._flight = "joined", flight.id
        outcome = following.follow(judge.covering)
        if outcome and elsewhere and outcome.passed and call.options.outputs:
            found = judge.fresh_result()  # The flight has built them in its own worktree.
            if not isinstance(found, Stored) or found.result.flight != flight.id:
                return None
            return self.replay(found, shown=True)
        return outcome and self._as_here(outcome, header.worktree, header.landmarks)

    def run(self, why: Miss) -> Outcome | None:
        if why.code == "no result" and isinstance(self._remote, Miss):
            why = self._remote
        with contextlib.closing(Leading(self._context, self._console, self._turn, why)) as leading:
            if not (launch := leading.launch(self._defers)):
                return None
            self.how, self._flight, self._why = "ran", launch.flight.id, leading.why
            self._judge.passed_over.add(launch.flight.id)
            outcome = leading.lead(launch)
            self._took_input |= launch.took_input
            return outcome

    def event(self, outcome: Outcome | None) -> Event:
        call, cost, why = self._call, outcome or Outcome(), self._why if self.how == "ran" else None
        return Event(
            kind="call",
            task=call.task.name,
            worktree=call.root,
            start=call.arrived,
            seconds=time.time() - call.arrived,
            verdict=outcome.verdict if outcome else "left",
            flight=self._flight,
            how=self.how,
            waited=self._waited,
            reason=str(why or ""),
            cost=cost.seconds,
            cpu=cost.cpu,
            reuse=bool(call.options.reuse),
            miss=why,
            fetched=self.how == "reused" and self._flight in self._fetched,
        )

    def _defers(self) -> bool:
        """Whether a result or a flight has appeared since the call last asked."""
        found = not isinstance(protocol.ask(self._call, self._judge), Miss)
        self._deferrals += found
        return found and self._deferrals <= _MOST_DEFERRALS

    def _as_here(self, outcome: Outcome, worktree: str, landmarks: Mapping[str, str]) -> Outcome:
        moves = self._context.workspace.moves_from(worktree, landmarks)
        return outcome._replace(value=move_value(outcome.value, moves))

    def _tries_again(self, outcome: Outcome) -> bool:
        """Killed is not failed. Only `reuse` says that a task is safe to repeat."""
        name, say = self._call.task.name, self._console.say
        if not self._call.options.reuse or self._call.unshared or self._took_input:
            return False
        if outcome.ending == KILLED and outcome.status == _OUT_OF_MEMORY and not self._killed_at:
            self._killed_at = time.time()
            say(f"{name} was {outcome.why}; trying once more, when other flights have ended")
            return True
        if outcome.ending in (LOST, VOID) and self._losses < _MOST_LOSSES:
            self._losses += 1
            say(f"the flight was {outcome.why}; running {name} again, so its output starts over")
            return True
        return False
