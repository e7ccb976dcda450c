"""Stops a flight's processes if its keeper is killed, and holds its locks until they are gone."""

import contextlib
import os
import signal
import sys
from collections.abc import Collection, Iterator

# A shell costs next to nothing, and whoever kills by the caller's command line misses it.
_SCRIPT = """trap '' HUP INT QUIT TERM; read line || { "$PROGRAM" -P -c "$CODE"; kill -9 0; }"""


class Watcher:
    """Acts once every process that has this object has died without dismissing it.

    It then stops its own process group, and all that has `mark` in an environment variable.
    """

    def __init__(self, variable: str, mark: str, locks: Collection[int]) -> None:
        self._code = f"import single_flight.system.processes as p; p.stop({variable!r}, {mark!r})"
        self.locks = locks
        self.pipe = os.pipe()
        self.group = 0

    def start(self) -> None:
        program = "false" if hasattr(sys, "frozen") else sys.executable
        path = os.pathsep.join(map(str, sys.path))
        with inherited(self.locks):
            self.group = os.posix_spawn(
                "/bin/sh",
                ["sh", "-c", _SCRIPT],
                os.environ | {"PROGRAM": program, "CODE": self._code, "PYTHONPATH": path},
                file_actions=[(os.POSIX_SPAWN_DUP2, self.pipe[0], 0)]
                + [(os.POSIX_SPAWN_CLOSE, fd) for fd in (1, 2)],
                setpgroup=0,
                setsigdef=(signal.SIGTTIN, signal.SIGTTOU),  # It stops when its group does.
            )

    def dismiss(self) -> None:
        os.write(self.pipe[1], b"\n")
        if self.group:
            os.kill(self.group, signal.SIGCONT)  # The command may have suspended its group.
            os.waitpid(self.group, 0)


@contextlib.contextmanager
def inherited(fds: Collection[int]) -> Iterator[None]:
    for fd in fds:
        os.set_inheritable(fd, True)
    try:
        yield
    finally:
        for fd in fds:
            os.set_inheritable(fd, False)
