"""A lock that has no file, so nobody can delete it and a full disk cannot refuse it.

It exists on Linux only. Elsewhere a flight's lock rests on its two files, so if both are deleted, a
newcomer can start beside the flight in the 50 ms before its keeper locks again.
"""

import contextlib
import os
import struct
import sys

from single_flight.system.files import is_mine

if sys.platform == "linux":
    import fcntl

_RANGE = struct.Struct("hhqqi4x")


class Anchor:
    """Two bytes of a folder, marked with read locks, which are all that a folder can have.

    The first is marked by whoever holds the lock, and the second if it does so exclusively.
    Only Linux has such locks that belong to a descriptor. Elsewhere an anchor excludes nobody.
    """

    def __init__(self, folder: str, number: int) -> None:
        self._folder = folder
        self._byte = number * 2
        self.fd = -1
        self.held = False

    def take(self, shared: bool) -> bool:
        """Fails only if another contender holds it. `held` says whether it protects anything."""
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                if self.fd < 0:
                    self.fd = os.open(self._folder, os.O_RDONLY)
                # In a folder like /tmp, strangers could hold it.
                if is_mine(os.fstat(self.fd)):
                    # Marking comes first, so of two contenders at least one sees the other.
                    self._control(fcntl.F_OFD_SETLK, fcntl.F_RDLCK, 0, 1 if shared else 2)
                    self.held = True
                    if self._control(fcntl.F_OFD_GETLK, fcntl.F_WRLCK, shared, 1) != fcntl.F_UNLCK:
                        self.release()
                        return False
        return True

    def release(self) -> None:
        if sys.platform == "linux" and self.held:
            self.held = False
            self._control(fcntl.F_OFD_SETLK, fcntl.F_UNLCK, 0, 2)

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
        self.fd, self.held = -1, False

    if sys.platform == "linux":

        def _control(self, command: int, kind: int, offset: int, size: int) -> int:
            request = _RANGE.pack(kind, os.SEEK_SET, self._byte + offset, size, 0)
            return int(_RANGE.unpack(fcntl.fcntl(self.fd, command, request))[0])
