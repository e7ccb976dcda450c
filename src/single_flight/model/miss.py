"""Why a call was not answered: a code with its details, and the one place that words them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_WORDS = {
    "unshared": "not shared, as {}",
    "no reuse": "no flight to join",
    "fresh": "a fresh run was asked for",
    "no result": "no earlier result",
    "evicted": "its result has left the store",
    "unstored": "last time, {}",
    "expired": "its result has expired, at {} old",
    "failed": "it failed last time",
    "sandbox": "it failed in another sandbox",
    "bound": "its output holds another worktree's path, which cannot be rewritten",
    "damaged": "its result is damaged",
    "inputs": "its inputs differ",
}
_NAMED = 2  # The most changes that a message names.


class Change(NamedTuple):
    kind: str  # call, file, toolchain or variable
    name: str
    change: str  # added, removed or changed
    was: str | None = None  # Versions, and never a variable's value.
    now: str | None = None

    def __str__(self) -> str:
        if self.kind in ("call", "variable") and not self.name.startswith("argument "):
            return f"{self.name} differs"
        if self.was and self.now:
            return f"{self.name} {self.was} → {self.now}"
        return f"{self.name} {'changed' if self.change == 'changed' else f'was {self.change}'}"


class Miss(NamedTuple):
    """A code that is not listed above stands for its details, which are then words."""

    code: str
    details: Sequence[Any] = ()  # JSON must carry them.

    @classmethod
    def of(cls, changes: Iterable[Change]) -> Miss | None:
        # A new version explains the files that came with it, so it is named before them.
        found = sorted(
            changes, key=lambda each: each.kind != "call" and not (each.was and each.now)
        )
        return cls("changed", [len(found), *found[:_NAMED]]) if found else None

    def causes(self) -> list[str]:
        """The words for each thing that `stats` should count by itself."""
        if self.code == "changed":
            return [str(Change(*change)) for change in self.details[1:]]
        return ["its result has expired"] if self.code == "expired" else [str(self)]

    def __str__(self) -> str:
        if self.code == "changed":
            more = self.details[0] - _NAMED
            return ", ".join(self.causes()) + (f" and {more} more" if more > 0 else "")
        return _WORDS.get(self.code, "{}").format(*self.details or [self.code])
