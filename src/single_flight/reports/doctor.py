"""Everything that `doctor` looks for. It kills nothing and deletes nothing."""

import os
import tempfile
from collections.abc import Iterator

from single_flight.engine import registry
from single_flight.history.last import read_last, read_outlines
from single_flight.model.events import Finding
from single_flight.output.log import blocks
from single_flight.reports.machine import check_processes
from single_flight.reports.output import open_last
from single_flight.reports.symptoms import check_history, check_variables
from single_flight.system.paths import ancestors
from single_flight.workspace.folders import Workspace
from single_flight.workspace.worktree import STATE, cache_folder

_TAIL = 1 << 20


def examine(workspace: Workspace) -> list[Finding]:
    checks = (_check_state, check_processes, check_history, check_variables)
    found = [finding for check in checks for finding in check(workspace)]
    for more in registry.hooks().single_flight_findings(
        root=workspace.root, config=workspace.config, tails=dict(_log_tails(workspace))
    ):
        found += more
    return found


def _log_tails(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    for name in read_outlines(workspace):
        if last := read_last(workspace, name):
            with open_last(workspace, last) as found:
                if found:
                    size = min(found[0].log_size, _TAIL)
                    yield name, b"".join(blocks(found[1], found[0].log_size - size, size))


def _check_state(workspace: Workspace) -> Iterator[Finding]:
    if cause := _unwritable(workspace.cache):
        yield Finding(
            "unwritable-state",
            f"{cache_folder()} cannot be written ({cause}), so machine-wide locks fail and "
            "worktrees do not share",
            "make it writable (`single-flight init` prints each sandbox's setting), "
            "or set SINGLE_FLIGHT_HOME",
        )
    if cause := _unwritable(workspace.local):
        yield Finding(
            "unwritable-state",
            f"{workspace.root}/{STATE} cannot be written ({cause}), so callers in a sandbox cannot "
            "share with this one",
            "make it a folder that you own and can write",
        )


def _unwritable(folder: str | None) -> str:
    """Only a write tells: a sandbox or a full disk does not show in the permissions."""
    if folder is None:
        return "it is not a folder of the user's own"
    try:
        nearest = next(filter(os.path.lexists, ancestors(folder)))
        with tempfile.TemporaryFile(buffering=0, dir=nearest) as probe:
            probe.write(b"\0")
    except OSError as error:
        return error.strerror or str(error)
    return ""
