"""A store that machines share: a bucket or a folder, which the environment alone chooses."""

import os
lazy from collections.abc import Callable

from single_flight.api import hookimpl
lazy from single_flight.api import Call, Finding, Store, Workspace
lazy from single_flight_remote.findings import check_store
lazy from single_flight_remote.settings import read_settings
lazy from single_flight_remote.store import SharedStore


@hookimpl
def single_flight_store(
    call: Call, workspace: Workspace, is_current: Callable[[str], bool]
) -> Store | None:
    if not _is_chosen():
        return None
    return SharedStore(read_settings(), workspace.shared, call.options.reuse, is_current)


@hookimpl
def single_flight_findings() -> list[Finding] | None:
    return check_store(read_settings()) if _is_chosen() else None


def _is_chosen() -> bool:
    return bool(os.environ.get("SINGLE_FLIGHT_STORE", "").strip())
