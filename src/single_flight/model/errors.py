"""What can go wrong, and the exit status that each stands for."""

import sys
lazy import difflib
lazy from collections.abc import Iterable


class SingleFlightError(Exception):
    """The call has no verdict of its own. `status` is the exit status that says why."""

    status = 1

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        if status is not None:
            self.status = status

    def report(self) -> int:
        """Print the error as one line, and return its exit status."""
        print(line(str(self)), file=sys.stderr, flush=True)
        return self.status


class UsageError(SingleFlightError):
    """An option, the config or a way of nesting calls is wrong."""

    status = 2


class NoTurn(SingleFlightError):
    """The call did not get its turn, and nothing ran."""

    status = 75


class NoVerdict(SingleFlightError):
    """The flight was killed, cancelled or timed out."""


class FlightFailed(SingleFlightError):
    """The function raised in the leader's process. The message is the leader's traceback."""

    def report(self) -> int:
        print(self, file=sys.stderr, flush=True)
        return self.status


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def line(text: str) -> str:
    """One of our lines for standard error."""
    return f"single-flight: {printable(text)}"


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest valid one, or else all of them."""
    choices = sorted(known)
    if near := difflib.get_close_matches(word, choices, n=1):
        return f"did you mean {near[0]}?"
    return f"choose from {', '.join(choices)}" if choices else "there is none to choose from"
