"""What can answer a call: a stored result, or a flight in progress."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple, Protocol

from single_flight.model.key import Read
from single_flight.model.outcome import Outcome


class Result(NamedTuple):
    """A flight's verdict, under its identity and with its reads.

    Its body, which a store keeps beside it, is the flight's log and then its outputs' contents.
    """

    identity: str
    reads: Sequence[Read]
    outcome: Outcome
    flight: str  # Unique, and fit for a file's name.
    stored: float
    worktree: str  # Where it ran, so that paths in its output can be rewritten.
    log_size: int
    checksum: str  # Of the log.
    sandbox: str = ""
    terminals: Sequence[int] = ()
    outputs: Mapping[str, str] = frozendict()  # The kind, mode and digest of each path built.
    bystanders: Mapping[str, str] = frozendict()  # The same for paths that were left alone.
    contents: Mapping[str, Sequence[int]] = frozendict()  # Each content's start and size.
    landmarks: Mapping[str, str] = frozendict()  # Other folders whose paths can be rewritten.
    traced: bool = False  # A trace showed the flight writing each of its outputs.

    def record(self) -> dict[str, Any]:
        """The result as JSON carries it."""
        fields = {
            name: dict(v) if isinstance(v, frozendict) else v for name, v in self._asdict().items()
        }
        return fields | {"outcome": self.outcome._asdict(), "reads": list(self.reads)}

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> Result:
        made = {
            "outcome": Outcome(**record["outcome"]),
            "reads": [*map(Read._make, record["reads"])],
        }
        return cls(**{**record, **made})


class Store(Protocol):
    """Keeps results. The core checks all that a store gives, and survives all that it raises."""

    # A remote store is asked only once a call has its turn, so that a herd makes one lookup.
    # The leader puts only passes in it, and none if the store has a true attribute `read_only`.
    remote: bool

    def results(self, identity: str) -> Iterable[Result]:
        """The results that have an identity, newest first. The core may stop at any of them."""

    def open(self, result: Result) -> BinaryIO:
        """A result's body, for the core to seek in and close. Raises `OSError` if it has gone.

        A remote one is read once, from its start until a read past its end.
        """

    def put(self, result: Result, body: Iterable[bytes]) -> None:
        """Keep a result whole or not at all. An `OSError` tells the user why it was not kept."""

    def forget(self, result: Result) -> None:
        """List a result no more, if it is still there."""


class Stored(NamedTuple):
    """A result, and the store that has its body."""

    result: Result
    store: Store


class Running(NamedTuple):
    """A flight, by the path that its files in a state folder start with."""

    path: str
