"""One numbered directory, which stands for one hold on a latch.

An example is `.single-flight/locks/NAME.claims/7/`. Its holder writes
its pid, host and start to `owner.json` inside, and touches that every second. Without a readable
one, the directory's age counts. Callers whose machine has just woken give holders 5 s to show a
heartbeat.
"""

import contextlib
import enum
import errno
import json
import os
import shutil
import time
from typing import NamedTuple

from single_flight_directory.owner import Owner

STALE = 15 * 60.0
GRACE = 5.0  # A holder's time to show itself after the machine slept, or its claim was deleted.
_REMEMBERED = 7 * 86400.0  # How long a replaced owner can still learn that it was.

OWNER = "owner.json"  # Its time of modification is the heartbeat.
RELEASED = "released.json"
REPLACED = "replaced.json"
LEFT = "left"  # The process that a keeper was forked from holds it no more.


class State(enum.Enum):
    EXCLUSIVE = enum.auto()
    SHARED = enum.auto()
    UNSIGNED = enum.auto()  # Just made, so its owner is about to say how it is held.
    STALE = enum.auto()
    OVER = enum.auto()
    REPLACED = enum.auto()
    MISSING = enum.auto()


class Record(NamedTuple):
    token: str
    shared: bool
    owner: Owner
    leader: Owner | None = None


class Clock:
    """Tells a holder's silence from the machine's sleep, which silences every holder."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()
        self._grace_until = 0.0

    def is_stale(self, heartbeat: float) -> bool:
        now, running = time.time(), time.monotonic()
        if now - running > self._offset + STALE / 2:
            self._grace_until = running + GRACE
        self._offset = now - running
        return now - heartbeat >= STALE and running >= self._grace_until


_clock = Clock()


class Claim:
    def __init__(self, folder: str, number: int) -> None:
        self.number = number
        self.path = f"{folder}/{number}"

    def sign(self, record: Record) -> None:
        fields = record.owner._asdict() | {"token": record.token, "shared": record.shared}
        draft = f"{self.path}/{record.owner.pid}.draft"
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(fields | {"leader": record.leader}, file)
        os.replace(draft, f"{self.path}/{OWNER}")

    def read(self, name: str = OWNER) -> tuple[Record | None, float]:
        """The record in one of its files, if that is readable, and its heartbeat."""
        try:
            with open(f"{self.path}/{name}", "rb") as file:
                fields, heartbeat = json.load(file), os.fstat(file.fileno()).st_mtime
            owner = Owner(*(fields[name] for name in Owner._fields))
            leader = Owner(*fields["leader"]) if fields["leader"] else None
            return Record(fields["token"], fields["shared"], owner, leader), heartbeat
        except OSError, ValueError, LookupError, TypeError:
            return None, 0

    def state(self) -> State:
        record, heartbeat = self.read()
        if record is None:
            return self._state_without_owner()
        leader = record.leader
        if record.owner.is_gone(heartbeat) and (
            leader is None or self.has(LEFT) or leader.is_gone(heartbeat)
        ):
            return State.OVER
        if _clock.is_stale(heartbeat):
            return State.STALE
        return State.SHARED if record.shared else State.EXCLUSIVE

    def _state_without_owner(self) -> State:
        if self.has(RELEASED):
            return State.OVER
        try:
            age = time.time() - os.lstat(self.path).st_mtime
        except FileNotFoundError:
            return State.MISSING
        if self.has(REPLACED):
            return State.REPLACED if age < _REMEMBERED else State.OVER
        if age >= STALE:
            return State.OVER
        return State.UNSIGNED if abs(age) < 2 else State.EXCLUSIVE

    def has(self, name: str) -> bool:
        return os.path.exists(f"{self.path}/{name}")

    def beat(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(f"{self.path}/{OWNER}")

    def leave(self) -> None:
        with contextlib.suppress(OSError):
            os.mkdir(f"{self.path}/{LEFT}", 0o700)

    def end(self, name: str) -> None:
        """It renames rather than writes, so that it works on a full disk."""
        with contextlib.suppress(OSError):
            os.rename(f"{self.path}/{OWNER}", f"{self.path}/{name}")

    def remove(self) -> None:
        # Moved aside first: emptied where it is, it would look like a claim that was just made.
        aside = f"{self.path}.{os.urandom(4).hex()}"
        with contextlib.suppress(OSError):
            os.rename(self.path, aside)
            shutil.rmtree(aside)


def claims(folder: str) -> list[Claim]:
    """Lowest number first."""
    if os.path.islink(folder):  # Its old numbered folders would be removed.
        raise NotADirectoryError(errno.ENOTDIR, f"{folder} is a link")
    try:
        names = os.listdir(folder)
    except FileNotFoundError, NotADirectoryError:
        return []
    return [Claim(folder, number) for number in sorted(map(int, filter(str.isdecimal, names)))]
