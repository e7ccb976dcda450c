"""The two halves of a key: the identity, which is known before a task runs, and its reads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol


class Key(NamedTuple):
    """A call's identity, with the parts that it is the digest of. It is empty if it is unshared."""

    identity: str = ""  # Equal in any clone, at any path.
    call: str = ""  # The same less the toolchain, which may change while callers wait together.
    sandbox: str = ""  # It counts for failures only.
    request: Mapping[str, str] = frozendict()
    variables: Mapping[str, str] = frozendict()
    toolchain: Mapping[str, str] = frozendict()
    watched: Mapping[str, int] = frozendict()  # The stamps of the toolchain's files.

    @property
    def variant(self) -> str:
        """What tells it from the task's calls that have other arguments, or another folder."""
        return "".join(self.request.get(part, "")[1:9] for part in ("an argument", "the folder"))


class Read(NamedTuple):
    """One fact about the world. A result is fresh for as long as all of its reads hold."""

    source: str  # The name of the `Source` that can check it.
    name: str
    digest: str


class Facts(NamedTuple):
    """What a plugin adds to the key."""

    # Named in a miss as "mypy 1.9 → 1.10", or as "mypy changed" if the value starts with "#".
    # Values are stored, so give "#" and a digest for anything that may be secret.
    values: Mapping[str, str]
    # Files whose stamps show a change that was made and undone during a flight.
    watch: Sequence[str] = ()


class Memo(Protocol):
    """Reads files for a computation, and notes each so that a change has it done again."""

    def watch(self, path: str) -> bool:
        """Depend on a path, before looking at it. Returns whether it exists."""

    def distrust(self, path: str) -> None:
        """Keep the result from other callers, who may be able to read what we could not."""

    def names(self, folder: str) -> list[str]:
        """The sorted entries of a folder."""

    def read(self, path: str) -> bytes:
        """A file's content, which is empty if there is no such file."""

    def parse[Value](self, path: str, parser: Callable[[bytes], Value]) -> Value:
        """What a file parses to, which JSON must carry. Only a changed file is read again."""


class Keys(Protocol):
    """What `call.keys` offers a plugin. A `name` is a path relative to the worktree."""

    def memoize[Value](self, name: object, compute: Callable[[Memo], Value]) -> Value:
        """What `compute` gives, which JSON must carry, kept until a file that it read changes."""

    def files(self) -> list[str]:
        """The names of the input files: those of `inputs`, or else the whole worktree's."""

    def find(self, name: str) -> list[str]:
        """The full path of each input file that has this last part."""

    def linked(self, folder: str, built: bool = False) -> Facts:
        """The files of a folder outside the worktree. If it is `built`, its logs count too."""

    def include(self, paths: Iterable[str]) -> Facts:
        """Files and folders that count whatever `inputs` and git say, unless they are excluded."""

    def is_excluded(self, name: str) -> bool:
        """Whether a path is under `exclude` or `outputs`."""

    def leads_to_outputs(self, name: str) -> bool:
        """Whether a path is a folder that restoring the `outputs` may make."""
