"""Keeps a flight's pipes and terminals open for the daemons that it has left."""

import contextlib
import os
from collections.abc import Sequence


def become_reader_of(sources: Sequence[int]) -> None:
    """Replace the keeper by a `cat` for each source, which ends with the source's last writer.

    The keeper's own process goes on, since macOS revokes a terminal when its session's leader ends.
    """
    with contextlib.suppress(OSError):
        os.chdir("/")
        path = os.environ["PATH"] = f"{os.defpath}{os.pathsep}{os.environ.get('PATH', '')}"
        for source in sources[1:]:
            os.dup2(source, 0)
            os.posix_spawnp("cat", ["cat"], {})
        os.dup2(sources[0], 0)
        os.execvpe("cat", ["cat"], {"PATH": path})
