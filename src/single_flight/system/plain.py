"""Runs a command as its caller would have without us."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence

if sys.platform == "win32":
    import subprocess

    from single_flight.system.windows.shell import command_line

    def run_plainly(argv: Sequence[str], folder: str, env: Mapping[str, str]) -> int:
        return subprocess.call(command_line(argv, folder, env), cwd=folder, env=env)

else:

    def run_plainly(argv: Sequence[str], folder: str, env: Mapping[str, str]) -> int:
        """Become the command, so that it has our signals, terminal and descriptors."""
        os.chdir(folder)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(argv[0], list(argv), env)
