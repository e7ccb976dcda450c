"""Answers a call from a flight that another call leads."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator

from single_flight.engine.context import Context
from single_flight.engine.covering import Covering
from single_flight.flights.flight import Flight, Header, Presence
from single_flight.flights.follow import KEEPER_DIED, Follower
from single_flight.flights.leaving import leaving_properly
from single_flight.locks import lineage
from single_flight.model.call import Call, Command
from single_flight.model.miss import Miss
from single_flight.model.outcome import MERGED, Outcome
from single_flight.model.units import show_duration
from single_flight.output.console import Console
from single_flight.output.fit import is_merged
from single_flight.output.playback import LivePlayback
lazy from single_flight.locks.queueing import following
lazy from single_flight.system.spawn import KEEPER_IS_A_PROCESS


class Following:
    def __init__(self, context: Context, console: Console, flight: Flight, header: Header) -> None:
        self._context, self._call, self._console = context, context.call, console
        self._flight, self._header = flight, header
        self.presence = Presence(flight)
        where = "" if header.worktree == self._call.root else f" in {header.worktree}"
        age = show_duration(time.time() - header.started)
        self._started = f"started {age} ago by pid {header.pid}{where}"

    def wait(self) -> None:
        """Show nothing of a flight that only its full record can prove to cover the call."""
        name, follow = self._call.task.name, self._follower(muted=True)[0].follow
        with self._present(follow):
            self._console.say(f"waiting for {name}, {self._started}, whose result should serve")
            follow()

    def follow(self, covering: Covering) -> Outcome | None:
        """Show the flight's output. There is no outcome if the call must run again."""
        name, console, presence = self._call.task.name, self._console, self.presence
        # Only the flight's end shows whether the order between its two streams is known.
        muted = self._header.layout != MERGED and is_merged(console.files())
        follower, playback = self._follower(muted)
        with self._present(follower.follow):
            console.say(f"joined {name}, {self._started}")
            if muted:
                console.say("its output comes when it ends, as its leader's streams are apart")
            outcome = follower.follow()
            bound = playback.stopped and Miss("bound")
            why = covering.why_not_covered(self._header, outcome) or bound
            if not why and muted and presence.log >= 0:
                os.lseek(presence.log, 0, os.SEEK_SET)
                self._follower(muted=False)[0].follow()
        if why and not _must_not_be_repeated(self._call, self._flight, outcome):
            console.say(f"{why}; running {name} again, so its output starts over")
            return None
        return outcome

    def _follower(self, muted: bool) -> tuple[Follower, LivePlayback]:
        header = self._header
        moves = self._context.workspace.moves_from(header.worktree, header.landmarks)
        playback = LivePlayback(self._console, header.terminals, moves)
        playback.muted = muted
        return Follower(self._call, self._console, self.presence, playback), playback

    @contextlib.contextmanager
    def _present(self, follow: Callable[[], Outcome]) -> Iterator[None]:
        visibly: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if lineage.inside():  # What runs around the call waits too, and deadlocks must show.
            visibly = following(self._call, self._context.workspace, self._flight.ticket)
        with contextlib.closing(self.presence), visibly, leaving_properly(self.presence, follow):
            yield


def _must_not_be_repeated(call: Call, flight: Flight, outcome: Outcome) -> bool:
    """A half-done command is taken over only if it died with its leader, or has `reuse`."""
    if call.options.reuse or not isinstance(call.work, Command) or not KEEPER_IS_A_PROCESS:
        return False
    return outcome.why == KEEPER_DIED.why and not flight.leader_was_killed()
