"""Turns a task's name and its `lock` option into the latches that they stand for."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from single_flight.model.errors import UsageError
from single_flight.model.lock_names import SCOPES
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
from single_flight.workspace.worktree import STATE, cache_folder

VARIANTS = "variants/locks"  # A folder of locks that are seldom asked for twice.


class LockRequest(NamedTuple):
    """One lock. Every address that can be reached is taken, and there must be one."""

    id: str
    label: str
    shared: bool
    addresses: Sequence[str]

    @property
    def base(self) -> str:
        """The id of the lock itself. An inherited one's id also names the parent."""
        return self.id.partition("@")[0]

    @property
    def is_of_variant(self) -> bool:
        return any(os.path.dirname(address).endswith(VARIANTS) for address in self.addresses)


def task_lock(workspace: Workspace, name: str) -> LockRequest:
    addresses = [f"{folder}/lock" for folder in workspace.task_folders(name)]
    addresses += _across_mounts(workspace, f"task {name}")
    return LockRequest(
        state.digest(["task", workspace.root, name]), f"task {name}", False, addresses
    )


def sibling_locks(
    workspace: Workspace, name: str, variant: str, parts: Iterable[str]
) -> list[LockRequest]:
    """For a call that shares its task's lock: that one, its variant's, and those of its `parts`."""
    own = [f"{folder}/{VARIANTS}/{variant}" for folder in workspace.task_folders(name)]
    own += _across_mounts(workspace, f"task {name} {variant}")
    whole = task_lock(workspace, name)
    return [
        whole._replace(shared=True),
        LockRequest(state.digest([whole.id, variant]), whole.label, False, own),
        *(
            task_lock(workspace, f"{name}'s {part}")._replace(label=f"the {part} of task {name}")
            for part in dict.fromkeys(parts)
        ),
    ]


def named_locks(workspace: Workspace, locks: Iterable[str]) -> list[LockRequest]:
    requests: dict[str, LockRequest] = {}
    for request in (_named(workspace, text) for text in locks):
        if request.id not in requests or not request.shared:
            requests[request.id] = request
    return list(requests.values())


def _named(workspace: Workspace, text: str) -> LockRequest:
    full = text.removesuffix(":shared")
    scope, _, name = full.partition(":")
    if scope not in SCOPES or ":" not in full:
        scope, name = "machine", full
    file = f"locks/{state.slug(name)}"
    owner, addresses = {
        "worktree": (workspace.root, [f"{folder}/{file}" for folder in workspace.own]),
        "repo": (
            workspace.repository,
            [f"{workspace.cache}/repositories/{workspace.repository}/{file}"],
        ),
        "machine": ("", [f"{workspace.cache}/{file}"]),
        "team": ("", [full]),
    }[scope]
    if scope in ("repo", "machine") and not workspace.cache:
        addresses = []
    if scope == "worktree":
        addresses += _across_mounts(workspace, full)
    return LockRequest(state.digest([scope, owner, name]), f"lock {full}", full != text, addresses)


def _across_mounts(workspace: Workspace, name: str) -> list[str]:
    """The worktree's own folder is named by an inode, which each mount may number differently."""
    if workspace.config.locks == "kernel":
        return []
    folder = f"{workspace.root}/{STATE}/locks"
    if not workspace.local or os.path.islink(folder):
        raise UsageError(
            f'locks = "{workspace.config.locks}" needs {workspace.root}/{STATE}, which is a link '
            "or belongs to another user, so nothing ran; run every caller as one user"
        )
    return [f"{folder}/{state.slug(name)}"]


def out_of_reach(request: LockRequest, cause: str) -> UsageError:
    return UsageError(
        f"cannot take {request.label}, so nothing ran: {cause}. Make {cache_folder()} writable "
        "(`single-flight init` prints each sandbox's setting), or set SINGLE_FLIGHT_HOME"
    )
