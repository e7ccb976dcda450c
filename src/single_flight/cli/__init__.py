"""The command line. A command is an entry point, so each one pays only for its own imports."""

import gc
import os
import sys
lazy from importlib.metadata import version

from single_flight.model.errors import SingleFlightError, UsageError, suggest
from single_flight.system import discovery
lazy from single_flight.system.signals import die_of_ctrl_c

INTERRUPTED = 130
BROKEN_PIPE = 141


def main() -> None:
    """Run a command, and turn whatever stops it into a message and an exit status."""
    gc.set_threshold(100_000)  # Starting up makes many objects and no garbage.
    try:
        status = _dispatch(sys.argv[1:])
        if sys.stdout:
            sys.stdout.flush()
    except SingleFlightError as error:
        status = error.report()
    except KeyboardInterrupt:
        die_of_ctrl_c()
        status = INTERRUPTED
    except BrokenPipeError:
        status = BROKEN_PIPE
    except OSError as error:
        gone = isinstance(error, FileNotFoundError) and not error.filename  # From `getcwd`.
        status = UsageError("the current folder was deleted" if gone else str(error)).report()
    os._exit(status)  # Tearing the interpreter down would take a tenth of a reuse.


def _dispatch(words: list[str]) -> int:
    commands = discovery.entry_points(discovery.COMMANDS)
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview(commands), file=sys.stdout if words else sys.stderr)
        return 0 if words else UsageError.status
    if words[0] == "--version":
        print("single-flight", version("single-flight"))
        return 0
    if words[0] not in commands:
        hint = suggest(words[0], commands)
        if not hint.startswith("did"):
            hint = "a task, options or a command go after single-flight run; see --help"
        raise UsageError(f"unknown command {words[0]}; {hint}")
    command = discovery.load(commands[words[0]])
    assert callable(command)
    return int(command(words[1:]))


def _overview(commands: dict[str, str]) -> str:
    rows = [
        f"  {name:<13} {summary.splitlines()[0]}"
        for name in sorted(commands, key=lambda name: (name != "run", name))
        if (summary := discovery.load(commands[name]).__doc__)
    ]
    return "\n".join(
        [
            "usage: single-flight COMMAND [--help]\n",
            "Many callers, one run: reuse a fresh result, join the run in progress, or run alone.",
            "",
            *rows,
            "\nexample: single-flight run --reuse -- mypy src",
        ]
    )
