"""The one primitive that all exclusion and all liveness rest on."""

import time
from abc import ABC, abstractmethod


class Latch(ABC):
    """A lock with no queue, which frees itself when its holder dies.

    A provider makes one for an address: a path in a state folder, or `team:NAME`. Turns, fairness
    and nesting are built on top. Each instance is a separate contender, even in one process.
    """

    @abstractmethod
    def take(self, shared: bool = False) -> bool:
        """Take the latch without waiting. Raises `OSError` if its folder is out of reach."""

    @abstractmethod
    def release(self) -> None:
        """Give the latch up, if it is held. It may be taken again."""

    @abstractmethod
    def held(self) -> bool:
        """Whether another contender holds it exclusively. This works where nothing is writable."""

    def take_within(self, seconds: float, shared: bool = False) -> bool:
        """Take a latch that others hold only for a moment, unless they are suspended."""
        deadline = time.monotonic() + seconds
        while not self.take(shared):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        return True

    def keep(self) -> bool:
        """Whether we still hold it. The holder calls this many times a second.

        After a fork, the process that calls this is the holder.
        """
        return True

    def wait(self, timeout: float) -> None:
        """Sleep for the time, or less if the exclusive holder lets go."""
        time.sleep(min(timeout, 0.02))

    def holder(self) -> str:
        """Who holds it, in words, if that can be a caller on another machine."""
        return ""

    def descriptors(self) -> list[int]:
        """The descriptors that a keeper must keep open to go on holding it."""
        return []

    def close(self) -> None:  # noqa: B027
        """Drop this process's handles, without releasing what a keeper has taken over."""
