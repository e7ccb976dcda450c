"""Adds what an invoke or nox process did itself. Its accesses come when the flight has ended."""

import os
import stat
from collections.abc import Iterable

from single_flight import api
from single_flight_learn.digests import changed_at, status_of
from single_flight_learn.record import CHANGED, Record


def add_accesses(record: Record, accesses: Iterable[api.Access], root: bytes) -> None:
    reads = []
    for access in accesses:
        if access.kind == "gap":
            record.gaps[access.path] = None
        elif access.kind == "write":
            record.wrote_earlier(os.fsencode(access.path), access.at)
        # The names of all the worktree's files count, which covers its listings.
        elif access.kind != "list" or not f"{access.path}/".startswith(os.fsdecode(root) + "/"):
            reads.append(access)
    for access in reads:  # Only now is it known which of them came after a write.
        _add_read(record, access)


def _add_read(record: Record, access: api.Access) -> None:
    real = record.look(os.fsencode(access.path))
    if not real or 0 < (seen := record.paths[real]).written < access.at:
        return
    if access.kind != "list":
        seen.opened = True
    elif not seen.written:
        record.list_folder(real)
    status = status_of(real)
    if seen.written and not access.existed:
        seen.mode, seen.probed = 0, True
    elif access.existed != bool(status) or (
        status and stat.S_ISREG(status.st_mode) and changed_at(real, status) >= access.at
    ):
        # Its state when it was read is lost, so it cannot be shown to be the same.
        seen.stamp, seen.before, seen.mode = CHANGED, "", stat.S_IFREG * access.existed
