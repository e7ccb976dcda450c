"""What is under a task's `outputs`, and which of it the task's flights put there."""

import os
import stat
from typing import BinaryIO, NamedTuple

import xxhash

from single_flight import state
from single_flight.errors import UsageError
from single_flight.flights.log import blocks
from single_flight.keys.clock import Clock
from single_flight.keys.content import file_digest
from single_flight.keys.key import patterns_of
from single_flight.model import Call
from single_flight.patterns import Pattern, join, lineage, matcher
from single_flight.system import files
from single_flight.worktree import STATE, within

# A path's identity is its kind, a space, and then its mode and digest, or a link's text.
FILE, FOLDER, LINK, OTHER = "file ", "folder ", "link ", "other "


class Built(NamedTuple):
    """The outputs as a flight left them."""

    root: str
    outputs: dict[str, str]
    bystanders: dict[str, str]
    size: int
    missing: str  # An entry of `outputs` that matches nothing.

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
        # The signature and identity of each path that a flight built or that we restored.
        self.ledger: dict[str, tuple[int, str]] = {}
        for record in map(state.load, reversed(self._ledgers)):
            self.ledger.update(record["paths"] if record else {})
        self._missing = ""

    def stamps(self) -> dict[str, os.stat_result]:
        """Each path under the outputs. Any later write will change its stamps."""
        found = self._scan()
        self._clock.settle()
        return found

    def present(self) -> dict[str, tuple[int, str]]:
        """The signature and identity of each path. Only what has changed is read."""
        return self._identify(self._scan())

    def obstacle(self, path: str) -> str:
        """A link by which a write to the path would leave the outputs."""
        tops = {folder for pattern in self._patterns for folder in lineage(pattern.path)}
        links = (up for up in lineage(path) if up not in tops and os.path.islink(self._full(up)))
        return next(links, "")

    def _identify(self, stamps: dict[str, os.stat_result]) -> dict[str, tuple[int, str]]:
        found, settled = {}, False
        for path, status in stamps.items():
            signature = files.signature_of(status)
            was, identity = self.ledger.get(path, (0, ""))
            if was != signature:
                if not settled:
                    self._clock.settle()
                    settled = True
                identity = _identity(self._full(path))
            found[path] = signature, identity
        return found

    def is_ours(self, path: str, identity: str) -> bool:
        return path in self.ledger and self.ledger[path][1] == identity

    def record(self, before: dict[str, os.stat_result]) -> Built:
        """Note what a flight has built. What it left alone, and no flight built, is the user's."""
        ours, bystanders = {}, {}
        stamps = self._scan()
        for path, (signature, identity) in self._identify(stamps).items():
            built = path not in before or _writes(before[path]) != _writes(stamps[path])
            if not built and path in self.ledger:  # Some builds set the times that they write.
                built = files.signature_of(before[path]) != signature
            if (built or self.is_ours(path, identity)) and not identity.startswith(OTHER):
                ours[path] = signature, identity
            elif not identity.startswith(FOLDER):
                bystanders[path] = identity
        self.save(ours)
        outputs = {path: identity for path, (_, identity) in ours.items()}
        size = sum(stamps[path].st_size for path in ours)
        return Built(self.root, outputs, bystanders, size, self._missing)

    def save(self, ledger: dict[str, tuple[int, str]]) -> None:
        self._clock.settle()
        any(state.save(path, {"paths": ledger}) for path in self._ledgers)

    def _scan(self) -> dict[str, os.stat_result]:
        found: dict[str, os.stat_result] = {}
        self._missing = ""
        for pattern in self._patterns:
            matched = self._match(pattern)
            if not matched and pattern.written not in self._task.may_lack:
                self._missing = pattern.written
            found |= matched
        return found

    def _match(self, pattern: Pattern) -> dict[str, os.stat_result]:
        matches, left_out = matcher([pattern._replace(unless=())]), matcher(pattern.unless)
        if any(map(left_out, lineage(pattern.path))):
            return {}
        found = {}
        pending = [(pattern.path, not pattern.glob)]
        while pending:
            path, inside = pending.pop()
            try:
                status = files.status(self._full(path), follow_symlinks=False)
            except OSError:
                continue
            if inside:
                found[path] = status
            # Only the entry itself may be a link to the folder that is meant.
            if stat.S_ISDIR(status.st_mode) or path == pattern.path:
                for name in state.names(self._full(path)):
                    below = join(path, name)
                    if left_out(below) or (name in (".git", STATE) and not inside):
                        continue
                    if inside or matches(below):
                        pending.append((below, True))
                    elif name != "node_modules":
                        pending.append((below, False))
        return found

    def _full(self, path: str) -> str:
        return f"{self.root}/{path}"


def content_checksum(mode: int) -> xxhash.xxh3_128:
    """A running digest that equals the one in a file's identity."""
    return xxhash.xxh3_128(seed=mode & stat.S_IXUSR)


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
