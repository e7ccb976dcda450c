"""Adds what an invoke or nox process did itself. Its accesses come when the flight has ended."""

import os
import stat
from collections.abc import Iterable

from single_flight import api
from single_flight_learn.digests import changed_at, status_of
from single_flight_learn.record import Record


def add_accesses(record: Record, accesses: Iterable[api.Access], root: bytes) -> None:
    reads = []
    for access in accesses:
        path = os.fsencode(access.path)
        if access.kind == "gap":
            record.gaps[access.path] = None
        elif access.kind != "write":
            reads.append((path, access))
        else:
            for real in {record.look(path, follow=False), record.look(path)} - {b""}:
                seen = record.paths[real]
                seen.written = min(seen.written or access.at, access.at)
    for path, access in reads:
        if access.kind == "list" and f"{access.path}/".startswith(os.fsdecode(root) + "/"):
            continue  # The names of all the worktree's files count.
        real = record.look(path)
        if not real or 0 < (seen := record.paths[real]).written < access.at:
            continue
        if seen.written:
            seen.opened |= access.existed and access.kind == "read"
            continue
        status = status_of(real)
        if access.kind == "list":
            record.list_folder(real)
        else:
            seen.opened = True
        is_file = status and stat.S_ISREG(status.st_mode)
        if access.existed != bool(status) or (
            status and is_file and changed_at(real, status) >= access.at
        ):
            seen.stamp = -1  # No file has this stamp, so it counts as changed.
