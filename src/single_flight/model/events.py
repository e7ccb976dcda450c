"""What plugins hear of, and what they tell `doctor`."""

from typing import NamedTuple

from single_flight.model.miss import Miss


class Event(NamedTuple):
    """A call or a flight that has ended."""

    kind: str  # call or flight
    task: str
    worktree: str
    start: float
    seconds: float
    verdict: str
    flight: str
    how: str = ""  # A call was reused, joined or ran. It is empty if nothing answered.
    waited: float = 0
    reason: str = ""  # Why a call had to run, or why a flight was not stored.
    cost: float = 0  # The seconds and the CPU seconds that the flight took.
    cpu: float = 0
    peak: int = 0
    stamp: str = ""  # Equal for flights of one call with no edit between them.
    reuse: bool = False
    miss: Miss | None = None  # Why a call had to run, as a code with its details.
    fetched: bool = False  # The call brought its result from another machine.


class Finding(NamedTuple):
    """Something that `single-flight doctor` has found wrong."""

    kind: str  # A fixed word for programs, such as `missing-hook`.
    problem: str
    fix: str
