"""Exclusion by `mkdir` alone.

A contender that finds no claim in its way makes the directory with the next number. Of those who
saw the same claims, one succeeds. A signed claim is removed only when there is a higher one, so a
slow contender that makes a number a second time finds that it is not the highest, and starts over.
"""

import contextlib
import math
import os
import time

from single_flight.api import Latch, make_parent
from single_flight_directory.claim import (
    GRACE,
    OWNER,
    RELEASED,
    REPLACED,
    Claim,
    Record,
    State,
    claims,
)
from single_flight_directory.owner import myself

_BEAT = 1.0


class DirectoryLatch(Latch):
    def __init__(self, address: str) -> None:
        self._address = address
        self._folder = f"{address}.claims"
        self._hold: tuple[Claim, Record] | None = None
        self._last_heartbeat = 0.0
        self._seen: set[State] = set()  # How others held it at the last look.
        self._seen_at = -math.inf

    def take(self, shared: bool = False) -> bool:
        return self._claim(Record(os.urandom(8).hex(), shared, myself()))

    def release(self) -> None:
        if self._hold and self._is_ours():
            self._hold[0].end(RELEASED)
        self._hold = None

    def held(self) -> bool:
        with contextlib.suppress(OSError):
            states = self._read_claims()[1]
            return not self._hold and not states.isdisjoint((State.EXCLUSIVE, State.UNSIGNED))
        return False

    def keep(self) -> bool:
        if not self._hold:
            return False
        claim, record = self._hold
        if not self._is_ours():
            return self._recover(claim, record)
        if record.owner != myself():
            self._hold = claim, record._replace(owner=myself(), leader=record.owner)
            with contextlib.suppress(OSError):
                claim.sign(self._hold[1])
        elif abs(time.time() - self._last_heartbeat) >= _BEAT:
            self._last_heartbeat = time.time()
            claim.beat()
        return True

    def holder(self) -> str:
        with contextlib.suppress(OSError):
            for claim, state in self._read_claims()[0].items():
                record = claim.read()[0]
                if record and state != State.OVER and not record.owner.is_here():
                    return f"pid {record.owner.pid} on {record.owner.host}"
        return ""

    def close(self) -> None:
        if self._hold and self._is_ours():
            self._hold[0].leave()
        self._hold = None

    def _is_ours(self, name: str = OWNER) -> bool:
        found = self._hold and self._hold[0].read(name)[0]
        return bool(self._hold and found and found.token == self._hold[1].token)

    def _recover(self, claim: Claim, record: Record) -> bool:
        """Our record is gone: we were replaced, or else the state was damaged or deleted."""
        if self._is_ours(REPLACED) or self._is_ours(RELEASED):
            return False
        record = record._replace(owner=myself(), leader=None)
        with contextlib.suppress(OSError):  # Then nobody else can claim it either.
            state = claim.state()
            if state == State.EXCLUSIVE and not claim.read()[0]:
                claim.sign(record)
            elif state != State.UNSIGNED:  # An unsigned claim is looked at again next time.
                return self._claim(record)
        return True

    def _claim(self, record: Record) -> bool:
        while True:
            found, states = self._read_claims()
            if State.EXCLUSIVE in states:
                return False
            if not record.shared and not states.isdisjoint((State.SHARED, State.UNSIGNED)):
                return False
            if State.UNSIGNED in states:  # It may be another sharer's.
                time.sleep(0.001)
            elif claim := self._make(max((claim.number for claim in found), default=0) + 1, record):
                break
        self._hold, self._seen_at = (claim, record), -math.inf
        for old, state in found.items():
            if state == State.STALE:
                old.end(REPLACED)
            elif state == State.OVER:
                old.remove()
        return True

    def _make(self, number: int, record: Record) -> Claim | None:
        claim = Claim(self._folder, number)
        if not os.path.isdir(self._folder):
            make_parent(claim.path)
        with contextlib.suppress(FileExistsError):  # The core finds latches by their addresses.
            os.close(os.open(self._address, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            os.mkdir(claim.path, 0o700)
        except FileExistsError, FileNotFoundError:
            return None
        try:
            if all(other.number <= number for other in claims(self._folder)):
                claim.sign(record)
                return claim
        except FileNotFoundError:
            return None
        except BaseException:
            claim.remove()
            raise
        claim.remove()
        return None

    def _read_claims(self) -> tuple[dict[Claim, State], set[State]]:
        """Each claim with its state, and all the ways in which the latch is held."""
        while True:
            found = {claim: claim.state() for claim in claims(self._folder)}
            states = set(found.values())
            if State.MISSING not in states:
                break
        if not found and not self._hold and time.monotonic() < self._seen_at + GRACE:
            return found, self._seen
        if found:
            self._seen, self._seen_at = states, time.monotonic()
        return found, states
