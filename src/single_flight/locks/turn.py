"""A caller's place in the queue, and then its hold on all its locks."""

import contextlib
import importlib
import os
import time
from collections.abc import Callable, Iterator, Sequence

from single_flight.locks import admission, ancestry, lineage, nesting, order
from single_flight.locks.queue import Obstacle, Queue
from single_flight.locks.requests import LockRequest, out_of_reach
from single_flight.locks.tickets import ADMITTING, HOLDING, WAITING, PostedTicket, Ticket
from single_flight.locks.usage import Demand
from single_flight.locks.waiting import Waiting
from single_flight.model.latch import Latch
from single_flight.output.console import Console
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_NAP = 0.1
_REVIEW = 1.0
_IDLE = 0.06  # Cores.
_SLOWEST = 5  # Far back in the queue, naps and the time between reviews are this much longer.
_SETTLE = 0.2  # The time for a rival that came at the same moment to show its ticket, or flight.


class Turn:
    """Takes all of its locks or none, after every earlier caller that needs one of them.

    The latches exclude, and tickets set the order. `demand` reads its history.
    """

    def __init__(
        self,
        workspace: Workspace,
        console: Console,
        ticket: Ticket,
        wait: float,
        demand: Callable[[], Demand],
        slots: int | None = None,
    ) -> None:
        self._workspace = workspace
        self._asked = ticket
        self._read_demand = demand
        self._demand = demand()
        self._lane = ""
        self._slots = slots
        self._waiting = Waiting(console, wait)
        self._watched: Sequence[Ticket] = ()
        self._blocker: Latch | None = None
        self._pace = 1.0
        self._review_at = 0.0
        self._beat_at = time.monotonic() + 1
        self._beater = os.getpid()
        self._buried: set[str] = set()
        self.waited = 0.0
        self.killed_at = 0.0  # When the flight was killed that this turn is to retry.
        queue = self._look()
        queue.sweep()
        nesting.recover_lineage(queue)
        self._lineage = lineage.inside()
        ticket = nesting.nest(workspace, ticket, self._around(queue))
        self._locks = self._latches(ticket)
        self._held: list[tuple[LockRequest, list[Latch]]] = []
        self._posted = PostedTicket(workspace, ticket)

    @property
    def ticket(self) -> Ticket:
        return self._posted.ticket

    def take(self) -> bool:
        """Take the turn if it is ours. Otherwise wait for a moment, and say so now and then."""
        now = time.monotonic()
        self._beat(now)
        if now >= min(self._review_at, self._waiting.deadline) or self._watched_moved():
            if not (obstacle := self._try()):
                self._watch(())
                if ancestry.has_started_nothing():
                    self._posted.add_tag(ancestry.process_tag(os.getpid()))
                return True
            self._stand_in_line(obstacle)
        if self._blocker:
            self._blocker.wait(_NAP * self._pace)
        else:
            time.sleep(min(_NAP, 0.005 + self.waited / 10))
        self.waited += time.monotonic() - now
        return False

    def keep(self) -> str:
        """Go on holding the turn. Returns the name of a lock that has been lost, if any."""
        self._beat(time.monotonic())
        # One kernel lock of several is enough. Other providers' rivals may share only one folder.
        enough = any if self.ticket.locks == "kernel" else all
        held = ((request, latches) for request, latches in self._held if latches)
        lost = (request for request, latches in held if not enough([x.keep() for x in latches]))
        return next((request.label for request in lost), "")

    def update(self, memory: int, cores: float | None, suspended: bool) -> None:
        ticket = self.ticket
        if ticket.family and cores is not None:
            # A busy machine gives it less than it would take, so only idleness lowers its load.
            load = max(cores, self._demand.cores) if cores > _IDLE else 0
            self._posted.set_tag(admission.LOAD, admission.load_detail(load))
        if suspended != ticket.suspended or abs(memory - ticket.memory) > 1 << 20:
            self._posted.update(ticket._replace(memory=memory, suspended=suspended))

    def lock_descriptors(self) -> list[int]:
        return [fd for _, latches in self._held for latch in latches for fd in latch.descriptors()]

    def descriptors(self) -> list[int]:
        own = [fd for latch in self._posted.latches.values() for fd in latch.descriptors()]
        return [*self.lock_descriptors(), *own]

    def release(self) -> None:
        self._leave_the_queue()
        self.close()

    def release_all_but_team_locks(self) -> bool:
        """Returns whether it holds any. A rival now meets them as it would another machine's."""
        team = [each for each in self._held if each[0].addresses[0].startswith("team:")]
        self._held = [each for each in self._held if each not in team]
        self._leave_the_queue()
        self._held = team
        return bool(team)

    def close(self) -> None:
        """Forget the turn in this process, as a leader does once its keeper has it."""
        self._close_locks()
        self._posted.close()
        self._watch(())

    def _leave_the_queue(self) -> None:
        for request, _ in self._held if self.ticket.locks == "kernel" else ():
            for address in request.addresses if request.is_of_variant else ():
                state.remove(address)  # They would pile up.
        self._release_locks()
        self._posted.withdraw()

    def _beat(self, now: float) -> None:
        if now >= self._beat_at or self._beater != os.getpid():  # A keeper takes over at once.
            if self._beater != os.getpid():
                self._posted.add_tag(ancestry.process_tag(os.getpid()))
            self._beat_at, self._beater = now + 1, os.getpid()
            self._posted.beat()

    def _try(self) -> Obstacle | None:
        if obstacle := self._obstacle(self._look_and_nest()) or self._take_locks():
            return obstacle
        with self._deciding_alone():
            # With the locks in hand, this also finds a holder that died since the last look.
            if not (obstacle := self._obstacle(self._look())):
                self._hold()
        # Whoever follows a parent that ends from now on finds our ticket in its place.
        if not obstacle and self.ticket.inside and self._has_new_parents(self._look()):
            obstacle = Obstacle("its locks, as what ran around it has ended")
        if obstacle:
            self._release_locks()
        return obstacle

    def _obstacle(self, queue: Queue) -> Obstacle | None:
        me = self.ticket
        if not self.waited:  # Of two that post their tickets together, one sees the other.
            queue.refuse_other_providers(me)
        nesting.refuse_cycle(me, queue)
        stuck = nesting.stuck_behind(me, queue)
        if (found := order.obstacle(me, queue, stuck)) or not me.family:
            return found
        if found := admission.obstacle_to_retry(self.killed_at, queue, stuck):
            return found
        if self.waited:
            self._demand = self._read_demand()
        look = admission.Admission(me, self._demand, queue, stuck)
        patient = time.monotonic() + _REVIEW < self._waiting.deadline
        found = look.obstacle(self._slots, self._workspace.config.memory, patient)
        self._lane = look.lane
        return found

    def _hold(self) -> None:
        demand = self._demand
        if self.ticket.family:
            self._posted.set_tag(admission.VARIANT, demand.variant)
            self._posted.set_tag(admission.LANE, self._lane)
            self._posted.set_tag(admission.LOAD, admission.load_detail(demand.cores))
        self._posted.update(self._measured()._replace(state=HOLDING, line="", since=time.time()))

    def _measured(self) -> Ticket:
        claim = self._demand.memory if self.ticket.family else 0
        return self.ticket._replace(usual=self._demand.usual, claim=claim)

    def _stand_in_line(self, obstacle: Obstacle) -> None:
        stage = ADMITTING if obstacle.line else WAITING
        self._posted.update(self._measured()._replace(state=stage, line=obstacle.line))
        self._watch(obstacle.watch)
        self._pace = min(1 + obstacle.place // 10, _SLOWEST)
        # A holder with no ticket, such as one on another machine, can only be tried again.
        pause = _REVIEW * self._pace if obstacle.watch else min(self.waited / 10, _REVIEW / 4)
        now = time.monotonic()
        overdue = now >= self._waiting.deadline and (obstacle.watch or obstacle.elsewhere)
        if self.waited < _SETTLE and not overdue:
            self._review_at = now + min(pause, _SETTLE)
            return
        self._review_at = now + pause
        self._waiting.report(obstacle)
        if obstacle.place <= 2:  # Load now what would delay our start.
            importlib.import_module("subprocess")
            if self.ticket.family:
                importlib.import_module("single_flight.system.processes")

    def _look(self) -> Queue:
        return Queue(self._workspace, self._buried)

    def _around(self, queue: Queue) -> list[Ticket]:
        return list(queue.live(id for id in self._lineage if id in queue.tagged(HOLDING)))

    def _has_new_parents(self, queue: Queue) -> bool:
        return [outer.id for outer in self._around(queue)] != self.ticket.inside

    def _look_and_nest(self) -> Queue:
        """A call that was left in the background inherits nothing once its parent has ended."""
        queue = self._look()
        if self._has_new_parents(queue):
            self._close_locks()
            self._posted.update(nesting.nest(self._workspace, self._asked, self._around(queue)))
            self._locks = self._latches(self.ticket)
        return queue

    def _latches(self, ticket: Ticket) -> list[tuple[LockRequest, list[Latch]]]:
        return [
            (request, [self._workspace.latch(a) for a in request.addresses])
            for request in ticket.requests
        ]

    def _take_locks(self) -> Obstacle | None:
        """Take every lock, or none."""
        for request, latches in self._locks:
            taken: list[Latch] = []
            self._held.append((request, taken))
            cause = "its folder belongs to another user"
            for latch in latches:
                try:
                    if not latch.take(request.shared):
                        self._release_locks()
                        return Obstacle(request.label, place=1, elsewhere=latch.holder())
                    taken.append(latch)
                except OSError as error:
                    cause = error.strerror or str(error)
            # Where nothing can be written, two equal calls without effects may both run.
            if not taken and not request.is_of_variant:
                raise out_of_reach(request, cause)
        return None

    def _release_locks(self) -> None:
        for _, latches in self._held:
            for latch in latches:
                latch.release()
        self._held = []

    def _close_locks(self) -> None:
        for _, latches in self._locks:
            for latch in latches:
                latch.close()
        self._locks, self._held = [], []

    @contextlib.contextmanager
    def _deciding_alone(self) -> Iterator[None]:
        """Two flights must never count on the same free memory, slot or port."""
        with contextlib.ExitStack() as undo:
            for folder in self._workspace.shared if self.ticket.family or self.ticket.port else ():
                gate = self._workspace.latch(f"{folder}/admission")
                undo.callback(gate.close)
                undo.callback(gate.release)
                with contextlib.suppress(OSError):  # Its holder may be suspended, so not for ever.
                    gate.take_within(4)
            yield

    def _watch(self, tickets: Sequence[Ticket]) -> None:
        """The end of the first wakes us at once. The others are looked at after each nap."""
        if [t.path for t in tickets[:1]] != [t.path for t in self._watched[:1]]:
            if self._blocker:
                self._blocker.close()
            alike = tickets and tickets[0].locks == self.ticket.locks
            self._blocker = self._workspace.latch(f"{tickets[0].path}.live") if alike else None
        self._watched = tickets

    def _watched_moved(self) -> bool:
        if any(ticket.has_moved() for ticket in self._watched):
            return True
        return bool(self._blocker and not self._blocker.held())
