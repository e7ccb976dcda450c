"""The system's shell, and how it finds programs."""

import sys
from collections.abc import Sequence

lazy from single_flight.system.posix.script import stopping_at_failure

if sys.platform == "win32":
    from single_flight.system.windows.shell import shell as shell
    from single_flight.system.windows.shell import spellings as spellings
else:

    def shell(script: str, arguments: Sequence[str] = ()) -> list[str]:
        """The command that runs a script, with arguments appended to it as they are."""
        appended = ' "$@"' if arguments else ""
        if "\n" in script.strip():
            script = stopping_at_failure(script, appended)
        elif arguments:
            script = script.rstrip() + appended
        return ["/bin/sh", "-c", script, *(["sh", *arguments] if arguments else [])]

    def spellings(program: str) -> list[str]:
        """The file names that a program may have."""
        return [program]
