"""One file for each result: the flight's log, its outputs' contents, and then a record of both."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

import xxhash

from single_flight import state
from single_flight.flights.fit import is_merged
from single_flight.flights.log import blocks
from single_flight.keys.key import Key
from single_flight.model import MERGED, UNORDERED, Call, Outcome
from single_flight.site import Site
from single_flight.system import files
from single_flight.units import show_size
lazy from single_flight.flights.keeper import Landing
lazy from single_flight.results.eviction import count
lazy from single_flight.results.logs import expire_logs, log_path

LONGEST_LOG = 128 << 20
_FOOT = 8  # The record's length, in bytes at the very end.


class Result(NamedTuple):
    stored: float
    flight: str
    worktree: str
    sandbox: str
    terminals: list[int]
    outcome: Outcome
    log_size: int
    checksum: str
    outputs: dict[str, str]  # The identity of each path that the task built.
    bystanders: dict[str, str]  # The same for files that were there and were left alone.
    contents: dict[str, list[int]]  # Where in the file each content starts, and its size.
    traced: bool = False  # See `Built.traced`.
    path: str = ""
    fd: int = -1  # While this is open, eviction takes nothing from its reader.

    def log(self) -> Iterator[bytes]:
        return blocks(self.fd, 0, self.log_size)

    def log_is_whole(self) -> bool:
        checksum = xxhash.xxh3_64()
        for block in self.log():
            checksum.update(block)
        return checksum.hexdigest() == self.checksum


def result_name(site: Site, digest: str, bound: bool) -> str:
    """Outputs that hold their worktree's path are stored under a name of that worktree's."""
    return state.digest([digest, site.root]) if bound else digest


def open_log(site: Site, task: str) -> Result | None:
    """The last flight of a task that was not stored, if it is recent. The caller closes `fd`."""
    if not site.cache:
        return None
    expire_logs(site.cache)
    return _open(log_path(site.cache, site.root, task))


def open_newest(site: Site, names: list[str]) -> Result | None:
    """The caller closes `fd`. A later failure hides an earlier pass, wherever each is kept."""
    paths = [f"{folder}/results/{name}" for folder in site.shared for name in names]
    found = sorted(filter(None, map(_open, paths)), key=lambda result: result.stored)
    for older in found[:-1]:
        os.close(older.fd)
    return found[-1] if found else None


def open_result(call: Call, key: Key) -> Result | None:
    site, apart, merged = call.site, key.digest, _merged(key.digest)
    if not is_merged(call.console.files()):  # The second tells it why it must run.
        return open_newest(site, _names(site, apart)) or open_newest(site, _names(site, merged))
    newest = open_newest(site, result_names(site, apart))
    unordered = newest and newest.outcome.passed and newest.outcome.layout == UNORDERED
    if newest and unordered and (older := open_newest(site, _names(site, merged))):
        os.close(newest.fd)
        return older
    return newest


def result_names(site: Site, digest: str) -> list[str]:
    """Every name under which a key may have a result in this worktree."""
    return _names(site, digest, _merged(digest))


def _names(site: Site, *digests: str) -> list[str]:
    return [result_name(site, digest, bound) for digest in digests for bound in (False, True)]


def _merged(digest: str) -> str:
    """A result with one stream is kept beside one with two, as each serves other callers."""
    return state.digest([digest, MERGED])


def stored_since(call: Call, key: Key, moment: float) -> bool:
    if result := open_result(call, key):
        os.close(result.fd)
    return bool(result and moment < result.stored <= time.time())


def store(call: Call, key: Key, landing: Landing) -> str | None:
    """Keep a result for reuse, or say why not."""
    site, built = call.site, landing.built
    if not landing.outcome.passed:  # Even if it cannot be kept, it disproves an earlier pass.
        for folder, name in itertools.product(site.shared, result_names(site, key.digest)):
            state.remove(f"{folder}/results/{name}")
    if landing.size > LONGEST_LOG:
        return f"its output is over {show_size(LONGEST_LOG)}"
    if built and built.missing and landing.outcome.passed:
        return f"outputs: {built.missing} matches nothing"
    if landing.size + (built.size if built else 0) > site.config.store_size:
        return f"it is larger than the store ({show_size(site.config.store_size)})"
    cause = "no state folder is the user's own"
    name = _merged(key.digest) if landing.outcome.layout == MERGED else key.digest
    for folder in site.shared:
        try:
            with _draft(site, landing, f"{folder}/results", key.sandbox) as (draft, size, bound):
                bound = bound or landing.outcome.bound
                files.replace(draft, f"{folder}/results/{result_name(site, name, bound)}")
        except OSError as error:
            cause = error.strerror or str(error)
        else:
            count(folder, size, site.config.store_size)
            return None
    return cause


def keep_log(call: Call, landing: Landing) -> None:
    """Only the cache will do: the worktree holds no output unless it must."""
    site, bare = call.site, landing._replace(built=None)
    if not site.cache:
        return
    path = log_path(site.cache, site.root, call.task.name)
    state.remove(path)
    if landing.size <= min(LONGEST_LOG, site.config.store_size):
        with contextlib.suppress(OSError), _draft(site, bare, os.path.dirname(path), "") as made:
            files.replace(made[0], path)


@contextlib.contextmanager
def _draft(
    site: Site, landing: Landing, folder: str, sandbox: str
) -> Iterator[tuple[str, int, bool]]:
    """Write a result aside. Gives its path, its size, and whether it is bound to its worktree."""
    built = landing.built
    draft = f"{folder}/{os.urandom(8).hex()}.draft"
    try:
        with open(state.create(draft), "wb") as file:
            file.writelines(blocks(landing.log, 0, landing.size))
            contents, bound = built.pack(file) if built else ({}, False)
            result = Result(
                stored=time.time(),
                flight=landing.flight.id,
                worktree=site.root,
                sandbox=sandbox,
                terminals=landing.terminals,
                outcome=landing.outcome,
                log_size=landing.size,
                checksum=landing.checksum,
                outputs=built.outputs if built else {},
                bystanders=built.bystanders if built else {},
                contents=contents,
                traced=bool(built and built.traced),
            )
            record = b"".join(state.pack(result._asdict() | {"outcome": result.outcome._asdict()}))
            file.write(record + len(record).to_bytes(_FOOT))
            size = file.tell()
        yield draft, size, bound
    finally:
        state.remove(draft)


def _open(path: str) -> Result | None:
    try:
        fd = files.open_file(path)
    except OSError:
        return None
    with contextlib.suppress(OSError):
        status = os.fstat(fd)
        end = status.st_size - _FOOT
        size = int.from_bytes(b"".join(blocks(fd, end, _FOOT)))
        trusted = files.is_mine(status) and size <= end
        if trusted and (found := state.unpack(b"".join(blocks(fd, end - size, size)))):
            record = found[0]
            record.update(outcome=Outcome(**record["outcome"]), path=path, fd=fd)
            return Result(**record)
    os.close(fd)
    return None
