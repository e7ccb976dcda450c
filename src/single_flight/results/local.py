"""The local store, and the built-in answer to the first question. Each identity has a folder."""

import contextlib
import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from single_flight.hookspecs import hookimpl
from single_flight.model.key import Key
from single_flight.model.outcome import MERGED
from single_flight.model.result import Result, Store, Stored
from single_flight.model.units import show_size
from single_flight.results.file import read_result, write_result
from single_flight.results.seal import reads_digest
from single_flight.system import files
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.results.eviction import count

_MOST_RESULTS = 100  # For one identity. A miss looks at each of them.


@hookimpl(trylast=True)
def single_flight_reuse(key: Key, stores: Sequence[Store]) -> Iterator[Stored]:
    return (Stored(result, store) for store in stores for result in store.results(key.identity))


@hookimpl(tryfirst=True)
def single_flight_store(workspace: Workspace) -> Store:
    return LocalStore(workspace)


class LocalStore:
    """It reads all of a worktree's shared folders, and writes to the first that lets it."""

    remote = False

    def __init__(self, workspace: Workspace) -> None:
        self._folders = workspace.shared
        self._cap = workspace.config.store_size
        self._paths: dict[str, str] = {}  # Of the results that it has listed, by flight.

    def results(self, identity: str) -> Iterator[Result]:
        for path in self._files(identity):
            if result := read_result(path):
                self._paths[result.flight] = path
                yield result

    def open(self, result: Result) -> BinaryIO:
        """While the file is open, eviction takes nothing from its reader."""
        path = self._path_of(result)
        with contextlib.suppress(OSError):
            os.utime(path)
        return open(path, "rb", buffering=0, opener=files.open_file)

    def put(self, result: Result, body: Iterable[bytes]) -> None:
        if result.log_size + sum(size for _, size in result.contents.values()) > self._cap:
            raise OSError(errno.EFBIG, f"it is larger than the store ({show_size(self._cap)})")
        folder = next(filter(_is_writable, self._folders), None)
        if folder is None:
            raise OSError(errno.EACCES, "no state folder can be written")
        variant, older = _variant(result), self._files(result.identity)
        path = f"{folder}/store/{result.identity}/{int(result.stored * 1e6):014x}-{variant}"
        size = write_result(path, result, body)
        for place, each in enumerate(older, 1):
            if each != path and (each.endswith(variant) or place >= _MOST_RESULTS):
                state.remove(each)
        count(folder, size, self._cap)

    def forget(self, result: Result) -> None:
        with contextlib.suppress(FileNotFoundError):
            state.remove(self._path_of(result))

    def _files(self, identity: str) -> list[str]:
        folders = [f"{folder}/store/{identity}" for folder in self._folders]
        paths = (f"{f}/{name}" for f in folders for name in state.names(f) if "." not in name)
        return sorted(paths, key=os.path.basename, reverse=True)

    def _path_of(self, result: Result) -> str:
        if result.flight not in self._paths and result not in self.results(result.identity):
            raise FileNotFoundError
        return self._paths[result.flight]


def _variant(result: Result) -> str:
    """A result replaces an older one that would serve only the same callers."""
    outcome = result.outcome
    serves = [outcome.layout == MERGED, outcome.bound and result.worktree]
    return state.digest([reads_digest(result), serves])


def _is_writable(folder: str) -> bool:
    """Only a write tells, since a sandbox does not show in the permissions."""
    with contextlib.suppress(OSError):
        os.close(state.create(f"{folder}/store.tally"))
        return True
    return False
