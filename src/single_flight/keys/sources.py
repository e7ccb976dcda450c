"""The built-in sources of reads."""

from collections.abc import Callable, Sequence

from single_flight.keys.inputs import InputFiles
from single_flight.model.call import Call
from single_flight.model.key import Read
from single_flight.model.miss import Change, Miss
from single_flight.workspace.folders import Workspace
lazy from single_flight.keys.gitstate import git_state, tell_outer_flight
lazy from single_flight.model.sources import Source

# A result's first read is the digest of all its assumed reads. If it was traced, that read comes
# from the second source, and counts only for a call that has `learn` off.
ASSUMED, UNTRACED = "assumed", "untraced"
GIT, FILE = "git", "file"
FAILED = "failed"  # A read from here never holds. Its name says why a plugin gave no others.


class _Digests:
    """A source whose facts are chosen after the flight, and that can digest each by its name."""

    def __init__(self, name: str, digest_of: Callable[[str], str | None]) -> None:
        self.name, self._digest_of = name, digest_of

    def facts(self) -> Sequence[Read]:
        return ()

    def check(self, reads: Sequence[Read]) -> Miss | None:
        for _, name, was in reads:
            if (now := self._digest_of(name)) not in (was, None):
                how = "changed" if was and now else "added" if now else "removed"
                return Miss.of([Change("file", name, how)]) if name else Miss("inputs")
        return None


def built_in_sources(
    call: Call, workspace: Workspace, inputs: InputFiles, assumed: Callable[[], str]
) -> list[Source]:
    seen: dict[str, str] = {}

    def git(name: str) -> str:
        if not seen:
            seen.update(git_state(workspace, call.env))
            tell_outer_flight(workspace, call.env)
        return seen.get(name, "")

    return [
        _Digests(ASSUMED, lambda _: assumed()),
        _Digests(UNTRACED, lambda _: None if call.options.learn else assumed()),
        _Digests(GIT, git),
        _Digests(FILE, inputs.digest_of),
    ]
