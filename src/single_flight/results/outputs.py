"""What is under a task's `outputs`, and which of it the task's flights put there."""

import os
import stat
from collections.abc import Collection, Mapping
from typing import BinaryIO, NamedTuple

import xxhash

from single_flight import state
from single_flight.errors import UsageError
from single_flight.flights.log import blocks
from single_flight.keys.clock import Clock
from single_flight.keys.content import file_digest
from single_flight.keys.key import patterns_of
from single_flight.model import Call
from single_flight.patterns import lineage
from single_flight.results.output_paths import build_state_beside, paths_under
from single_flight.results.restore_plan import (
    FILE,
    FOLDER,
    LINK,
    OTHER,
    Entry,
    Plan,
    Refused,
    parent_of,
    plan_changes,
    refuse_revivals,
)
from single_flight.system import files
from single_flight.worktree import within


class Built(NamedTuple):
    """The outputs as a flight left them."""

    root: str
    outputs: dict[str, str]
    bystanders: dict[str, str]
    size: int
    missing: str  # An entry of `outputs` that matches nothing.
    traced: bool  # A trace showed the flight writing each of its outputs.

    def pack(self, into: BinaryIO) -> tuple[dict[str, list[int]], bool]:
        """Write each content once. Returns where each is, and whether they must stay here."""
        contents: dict[str, list[int]] = {}
        root = os.fsencode(self.root)
        bound = False
        for path, identity in self.outputs.items():
            bound |= path.startswith("../") or self.root in identity
            digest = identity.rpartition(" ")[2]
            if not identity.startswith(FILE) or digest in contents:
                continue
            start, overlap = into.tell(), b""
            fd = files.open_file(f"{self.root}/{path}")
            try:
                for block in blocks(fd, 0, os.fstat(fd).st_size):
                    into.write(block)
                    bound = bound or root in block or root in overlap + block[: len(root)]
                    overlap = block[-len(root) :]
            finally:
                os.close(fd)
            contents[digest] = [start, into.tell() - start]
        return contents, bound


class Outputs:
    def __init__(self, call: Call) -> None:
        self.root = call.site.root
        self._task = call.task
        self._patterns = patterns_of(call, call.options.outputs)
        for pattern in self._patterns:
            if not pattern.glob and within(self.root, os.path.realpath(self._full(pattern.path))):
                raise UsageError(f"{call.task.name}: outputs: {pattern.written} is the worktree")
        self._clock = Clock(call.site.local and f"{call.site.local}/clock")
        self._ledgers = [f"{folder}/outputs" for folder in call.site.task_folders(call.task.name)]
        self._identity = call.progress.identity
        self._ledger: dict[str, Entry] = {}  # As the last flight or restore left the outputs.
        self._build_state: set[str] = set()  # What flights keep about the outputs, outside them.
        for record in filter(None, map(state.load, reversed(self._ledgers))):
            self._ledger |= {path: Entry(*fields) for path, fields in record["paths"].items()}
            self._build_state.update(record.get("build_state", ()))
        self._build_state_before: dict[str, int] = {}
        self._missing = ""

    def stamps(self) -> dict[str, os.stat_result]:
        """Each path under the outputs, before a flight. Any later write will change its stamps."""
        found = self._scan()
        self._build_state_before = build_state_beside(self.root, self._patterns)
        self._clock.settle()
        return found

    def plan(self, outputs: Mapping[str, str], bystanders: Mapping[str, str]) -> Plan:
        """What would make the outputs those of a result. Raises `Refused` if the task must run."""
        plan = plan_changes(self._identify(self._scan()), outputs, bystanders, self._identity)
        if not plan.create and not plan.remove:
            return plan
        named = {pattern.path for pattern in self._patterns}
        refuse_revivals(plan, self._ledger, named)
        tops = {folder for path in named for folder in lineage(path)}
        folders = {up for parent in set(map(parent_of, plan.create)) for up in lineage(parent)}
        for folder in folders - tops:
            if os.path.islink(self._full(folder)):
                raise Refused(f"{folder} is a link that leads out of the outputs")
        for path in self._build_state - {*outputs, *bystanders}:
            if os.path.exists(self._full(path)):
                raise Refused(f"{path} would not match restored outputs, unless it is among them")
        return plan

    def record(
        self, before: dict[str, os.stat_result], written: Collection[str] | None = None
    ) -> Built:
        """Note what a flight has built. All else under the outputs is a bystander.

        `written` has the paths, relative to the worktree, that a trace showed the flight writing.
        Only such a path is ever removed by a reuse. With no trace, we go by what has changed.
        """
        stamps = self._scan()
        traced = written is not None
        own = _changed(before, stamps) if written is None else set(written)
        folders = {up for parent in set(map(parent_of, own)) for up in lineage(parent)}
        own |= {path for path in folders & stamps.keys() if stat.S_ISDIR(stamps[path].st_mode)}
        writer = self._identity if traced else ""
        present = self._identify(stamps)
        outputs, bystanders = {}, {}
        for path, entry in present.items():
            if path in own and not entry.identity.startswith(OTHER):
                outputs[path] = entry.identity
                earlier = self._ledger[path].flights if path in self._ledger else 0
                present[path] = entry._replace(flights=earlier + 1, writer=writer)
            else:
                bystanders[path] = entry.identity
        beside = build_state_beside(self.root, self._patterns).items()
        self._build_state |= {path for path, _ in beside - self._build_state_before.items()}
        self.save(present)
        size = sum(stamps[path].st_size for path in outputs)
        return Built(self.root, outputs, bystanders, size, self._missing, traced)

    def restored(self, path: str, identity: str, traced: bool) -> Entry:
        """The entry for a path that has just been put in place."""
        signature = files.signature(self._full(path), follow_symlinks=False)
        was = self._ledger.get(path, Entry(0, ""))
        return Entry(signature, identity, was.flights or 1, self._identity if traced else "")

    def save(self, ledger: dict[str, Entry]) -> None:
        self._clock.settle()
        record = {"paths": ledger, "build_state": sorted(self._build_state)}
        any(state.save(path, record) for path in self._ledgers)

    def _identify(self, stamps: dict[str, os.stat_result]) -> dict[str, Entry]:
        """Only what has changed is read."""
        found, settled = {}, False
        for path, status in stamps.items():
            signature = files.signature_of(status)
            entry = self._ledger.get(path, Entry(0, ""))
            if entry.signature != signature:
                if not settled:
                    self._clock.settle()
                    settled = True
                identity = _identity(self._full(path))
                same = identity == entry.identity
                entry = entry._replace(signature=signature) if same else Entry(signature, identity)
            found[path] = entry
        return found

    def _scan(self) -> dict[str, os.stat_result]:
        found: dict[str, os.stat_result] = {}
        self._missing = ""
        for pattern in self._patterns:
            matched = paths_under(self.root, pattern)
            if not matched and pattern.written not in self._task.may_lack:
                self._missing = pattern.written
            found |= matched
        return found

    def _full(self, path: str) -> str:
        return f"{self.root}/{path}"


def content_checksum(mode: int) -> xxhash.xxh3_128:
    """A running digest that equals the one in a file's identity."""
    return xxhash.xxh3_128(seed=mode & stat.S_IXUSR)


def _changed(before: dict[str, os.stat_result], after: dict[str, os.stat_result]) -> set[str]:
    return {p for p in after if p not in before or _writes(before[p]) != _writes(after[p])}


def _writes(status: os.stat_result) -> tuple[int, int, int]:
    """The stamps that writing a file changes. `chmod -R` does not make a user's file ours."""
    return status.st_ino, status.st_size, status.st_mtime_ns


def _identity(path: str) -> str:
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return LINK + os.readlink(path)
    except OSError:
        return OTHER
    if stat.S_ISDIR(mode):
        return f"{FOLDER}{stat.S_IMODE(mode):o}"
    if stat.S_ISREG(mode):
        return f"{FILE}{stat.S_IMODE(mode):o} {file_digest(path).hex()}"
    return OTHER
