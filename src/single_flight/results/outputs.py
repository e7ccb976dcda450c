"""What is under a task's `outputs`, and which of it the task's flights put there."""

import itertools
import os
import posixpath
import stat
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import xxhash

from single_flight.model.call import Call
from single_flight.model.errors import UsageError
from single_flight.model.result import Result
from single_flight.output.log import blocks
from single_flight.results.output_paths import build_state_beside, paths_under
from single_flight.results.restore_plan import (
    FILE,
    FOLDER,
    LINK,
    OTHER,
    Entry,
    Plan,
    Refused,
    folders_above,
    parent_of,
    plan_changes,
    refuse_revivals,
)
from single_flight.system import files
from single_flight.system.paths import within
from single_flight.tree.clock import Clock
from single_flight.tree.content import file_digest
from single_flight.tree.patterns import lineage, matcher, parse_patterns
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
from single_flight.workspace.worktree import STATE

_LONGEST_PATH = 4096


class Built(NamedTuple):
    """The outputs as a flight left them."""

    root: str
    outputs: dict[str, str]
    bystanders: dict[str, str]
    missing: str  # An entry of `outputs` that matches nothing.
    traced: bool  # A trace showed the flight writing each of its outputs.

    def added_to(self, result: Result) -> Result:
        """The result with these outputs. One that holds the worktree's path must stay there."""
        contents, end = {}, result.log_size
        folders = [*map(os.fsencode, {self.root, *result.landmarks.values()})]
        links = os.fsencode("\0".join(self.outputs.values()))
        bound = any(path.startswith("../") for path in self.outputs)
        bound |= any(folder in links for folder in folders)
        for digest, path in self._files().items():
            start, overlap = end, b""
            for block in _blocks_of(path):
                seam = overlap + block[:_LONGEST_PATH]
                bound = bound or any(folder in block or folder in seam for folder in folders)
                end, overlap = end + len(block), block[-_LONGEST_PATH:]
            contents[digest] = [start, end - start]
        outcome = result.outcome._replace(bound=result.outcome.bound or bound)
        return result._replace(
            outcome=outcome,
            outputs=frozendict(self.outputs),
            bystanders=frozendict(self.bystanders),
            contents=contents,
            traced=self.traced,
        )

    def blocks(self) -> Iterator[bytes]:
        return itertools.chain.from_iterable(map(_blocks_of, self._files().values()))

    def _files(self) -> dict[str, str]:
        """One path for each content."""
        kinds = self.outputs.items()
        return {
            each.rpartition(" ")[2]: f"{self.root}/{path}"
            for path, each in kinds
            if each.startswith(FILE)
        }


class Outputs:
    def __init__(self, call: Call, workspace: Workspace, identity: str) -> None:
        """`identity` tells the call from the task's others, whose files it may not remove."""
        self.root = workspace.root
        self._task = call.task
        self._patterns = parse_patterns(call.options.outputs, call.task.folder, self.root)
        for pattern in self._patterns:
            if not pattern.glob and within(self.root, os.path.realpath(self._full(pattern.path))):
                raise UsageError(f"{call.task.name}: outputs: {pattern.written} is the worktree")
        self._clock = Clock(workspace.local and f"{workspace.local}/clock")
        self.stage = f"{workspace.task_folders(call.task.name)[0]}/stage"
        self._ledgers = [f"{folder}/outputs" for folder in workspace.task_folders(call.task.name)]
        self._identity = identity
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

    def plan(self, result: Result) -> Plan:
        """What would make the outputs those of a result. Raises `Refused` if the task must run."""
        outputs, bystanders = result.outputs, result.bystanders
        plan = plan_changes(self._identify(self._scan()), outputs, bystanders, self._identity)
        if not plan.create and not plan.remove:
            return plan
        self._refuse_strays(plan.create)
        named = {pattern.path for pattern in self._patterns}
        refuse_revivals(plan, self._ledger, named)
        tops = {folder for path in named for folder in lineage(path)}
        for path in plan.create.keys() - plan.remove.keys():
            if parent_of(path) not in plan.create and os.path.lexists(self._full(path)):
                raise Refused(f"{path} is in the way, and is left out of its outputs")
        for path in tops & plan.create.keys():  # The next restore would write through such a link.
            target = os.path.join(self._full(parent_of(path)), outputs[path].removeprefix(LINK))
            if outputs[path].startswith(LINK) and os.path.isdir(target):
                raise Refused(f"{path} is a link to a folder")
        for folder in folders_above(plan.create) - tops:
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
        Only one that it made is ever removed by a reuse. With no trace, we go by what has changed.
        """
        stamps = self._scan()
        traced = written is not None
        own = _changed(before, stamps)
        if written is not None:  # A trace also takes `chmod` for a write.
            own &= set(written)
        own |= {up for up in folders_above(own) & stamps.keys() if stat.S_ISDIR(stamps[up].st_mode)}
        present = self._identify(stamps)
        outputs, bystanders = {}, {}
        for path, entry in present.items():
            if path in own and not entry.identity.startswith(OTHER):
                outputs[path] = entry.identity
                earlier = self._ledger[path].flights if path in self._ledger else 0
                writer = self._identity if traced and self._is_made(path, before) else ""
                present[path] = entry._replace(flights=earlier + 1, writer=writer)
            else:
                bystanders[path] = entry.identity
        beside = build_state_beside(self.root, self._patterns).items()
        self._build_state |= {path for path, _ in beside - self._build_state_before.items()}
        self.save(present)
        return Built(self.root, outputs, bystanders, self._missing, traced)

    def restored(self, path: str, identity: str, traced: bool) -> Entry:
        """The entry for a path that has just been put in place."""
        signature = files.signature(self._full(path), follow_symlinks=False)
        was = self._ledger.get(path, Entry(0, ""))
        return Entry(signature, identity, was.flights or 1, self._identity if traced else "")

    def save(self, ledger: dict[str, Entry]) -> None:
        self._clock.settle()
        record = {"paths": ledger, "build_state": sorted(self._build_state)}
        any(state.save(path, record) for path in self._ledgers)

    def _is_made(self, path: str, before: dict[str, os.stat_result]) -> bool:
        """Whether a traced flight brought it about. `touch` does not make a user's file ours."""
        was = self._ledger.get(path)
        return path not in before or bool(
            was and was.writer and was.signature == files.signature_of(before[path])
        )

    def _refuse_strays(self, paths: Mapping[str, str]) -> None:
        """A store may name any path, and only the task's own `outputs` are ever written."""
        matches = matcher([each._replace(unless=()) for each in self._patterns])
        folders = {pattern.path: True for pattern in self._patterns if not pattern.glob}

        def is_matched(path: str) -> bool:
            """As `paths_under` has it, some folders are not searched."""
            return {".git", STATE}.isdisjoint(path.split("/")) and matches(path)

        def is_inside(path: str) -> bool:
            if path not in folders:
                parent, _, name = path.rpartition("/")
                plain = name not in ("", "..") and (os.sep == "/" or os.path.basename(name) == name)
                folders[path] = plain and (is_inside(parent) or is_matched(path))
            return folders[path]

        for path in paths:
            if posixpath.normpath(path) != path or os.path.isabs(path) or not is_inside(path):
                raise Refused(f"its result names {path}, which is not among its outputs")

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


def _blocks_of(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0, opener=files.open_file) as file:
        yield from blocks(file, 0, os.fstat(file.fileno()).st_size)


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
