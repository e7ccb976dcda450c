"""Turns a task's name and its `lock` option into the latches that they stand for."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from single_flight import state
from single_flight.errors import UsageError
from single_flight.lock_names import SCOPES
from single_flight.site import Site
from single_flight.worktree import STATE, cache_folder


class Want(NamedTuple):
    """One lock. Every address that can be reached is taken, and there must be one."""

    id: str
    label: str
    shared: bool
    addresses: Sequence[str]

    @property
    def base(self) -> str:
        """The id of the lock itself. An inherited one's id also names the parent."""
        return self.id.partition("@")[0]


def task_want(site: Site, name: str) -> Want:
    addresses = [f"{folder}/lock" for folder in site.task_folders(name)]
    addresses += _across_mounts(site, f"task {name}")
    return Want(state.digest(["task", site.root, name]), f"task {name}", False, addresses)


def named_wants(site: Site, locks: Iterable[str]) -> list[Want]:
    wants: dict[str, Want] = {}
    for want in (_named(site, text) for text in locks):
        if want.id not in wants or not want.shared:
            wants[want.id] = want
    return list(wants.values())


def _named(site: Site, text: str) -> Want:
    full = text.removesuffix(":shared")
    scope, _, name = full.partition(":")
    if scope not in SCOPES or ":" not in full:
        scope, name = "machine", full
    file = f"locks/{state.slug(name)}"
    owner, addresses = {
        "worktree": (site.root, [f"{folder}/{file}" for folder in site.own]),
        "repo": (site.repository, [f"{site.cache}/repositories/{site.repository}/{file}"]),
        "machine": ("", [f"{site.cache}/{file}"]),
        "team": ("", [full]),
    }[scope]
    if scope in ("repo", "machine") and not site.cache:
        addresses = []
    if scope == "worktree":
        addresses += _across_mounts(site, full)
    return Want(state.digest([scope, owner, name]), f"lock {full}", full != text, addresses)


def _across_mounts(site: Site, name: str) -> list[str]:
    """The worktree's own folder is named by an inode, which each mount may number differently."""
    if site.config.locks == "kernel":
        return []
    folder = f"{site.root}/{STATE}/locks"
    if not site.local or os.path.islink(folder):
        raise UsageError(
            f'locks = "{site.config.locks}" needs {site.root}/{STATE}, which is a link or belongs '
            "to another user, so nothing ran; run every caller as one user"
        )
    return [f"{folder}/{state.slug(name)}"]


def out_of_reach(want: Want, cause: str) -> UsageError:
    return UsageError(
        f"cannot take {want.label}, so nothing ran: {cause}. Make {cache_folder()} writable "
        "(`single-flight init` prints each sandbox's setting), or set SINGLE_FLIGHT_HOME"
    )
