"""multiprocessing's fork server gives its workers the streams and variables that it began with."""

import _thread
import contextlib
import os
import sys


def retire_fork_server() -> None:
    """Have the next worker start a new server. The old one ends when its last worker does."""
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    if server is None:
        return
    with server._lock:
        if pid := server._forkserver_pid:
            os.close(server._forkserver_alive_fd)
            server._forkserver_pid = server._forkserver_alive_fd = None
            _thread.start_new_thread(_reap, (pid,))


def _reap(pid: int) -> None:
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, 0)
