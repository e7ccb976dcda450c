"""A list of reads as a few long texts, since making an object for each would be most of a reuse."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from single_flight.model.key import Read


class Reads(Sequence[Read]):
    """Each of its `runs` is a source and a text, which has `DIGEST\\nNAME\\0` for each read."""

    def __init__(self, runs: Iterable[Sequence[str]] = ()) -> None:
        self.runs = tuple((source, text) for source, text in runs)

    @classmethod
    def of(cls, reads: Sequence[Read]) -> Reads:
        if isinstance(reads, Reads):
            return reads
        runs = []
        for source, group in itertools.groupby(reads, itemgetter(0)):
            rows = [f"{digest}\n{name}\0" for _, name, digest in group if "\n" not in digest]
            runs.append((source, "".join(rows)))
        if len(packed := cls(runs)) != len(reads):
            raise ValueError("a read's digest holds a line break, or its name a zero byte")
        return packed

    def only(self, *sources: str) -> Reads:
        return Reads(run for run in self.runs if run[0] in sources)

    def __iter__(self) -> Iterator[Read]:
        for source, text in self.runs:
            for row in text.split("\0")[:-1]:
                digest, _, name = row.partition("\n")
                yield Read(source, name, digest)

    def __len__(self) -> int:
        return sum(text.count("\0") for _, text in self.runs)

    def __getitem__(self, place: Any) -> Any:
        return next(iter(self)) if place == 0 and self.runs else self._all[place]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._all == [*map(tuple, other)]

    def __hash__(self) -> int:
        return hash(self.runs)

    @functools.cached_property
    def _all(self) -> list[Read]:
        return [*iter(self)]
