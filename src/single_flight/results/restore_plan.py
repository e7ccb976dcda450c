"""Decides what a reuse may change under `outputs`. In any doubt, the task runs instead."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from single_flight.tree.patterns import lineage

# A path's identity is its kind, a space, and then its mode and digest, or a link's text.
FILE, FOLDER, LINK, OTHER = "file ", "folder ", "link ", "other "


class Refused(Exception):
    """The task must run instead. The message says why."""


class Entry(NamedTuple):
    """A path under the outputs, and what is known of how it came to be there."""

    signature: int
    identity: str
    flights: int = 0  # How many have written it. It is 0 if it is not as one of them left it.
    writer: str = ""  # The call that a trace showed writing it.


class Plan(NamedTuple):
    remove: dict[str, str]
    create: dict[str, str]
    kept: dict[str, Entry]


def plan_changes(
    present: Mapping[str, Entry], outputs: Mapping[str, str], bystanders: Mapping[str, str], me: str
) -> Plan:
    """What turns the `present` paths into a result's, for the call whose identity is `me`."""
    for path, identity in bystanders.items():
        if path not in present or present[path].identity != identity:
            how = "differs" if path in present else "is missing"
            raise Refused(f"{path} {how}, and the stored flight did not write it")
    plan = Plan({}, dict(outputs), {})
    for path, entry in present.items():
        wanted = bystanders.get(path) or outputs.get(path, "")
        if wanted == entry.identity or (
            wanted.startswith(FOLDER) and entry.identity.startswith(FOLDER)
        ):
            plan.create.pop(path, None)
            plan.kept[path] = entry
        elif wanted and not entry.flights:
            raise Refused(f"{path} is not as a flight left it")
        elif wanted or (entry.writer and entry.writer == me):
            plan.remove[path] = entry.identity
        else:  # Only a run can tell whether the task would remove it, or read it.
            raise Refused(f"{path} is among its outputs, and not in its result")
    for changes, paths in ((plan.create, outputs), (plan.remove, present)):
        links = {path for path, identity in changes.items() if identity.startswith(LINK)}
        if links and (through := links & folders_above(paths)):
            raise Refused(f"{min(through)} is a link to other outputs")
    return plan


def refuse_revivals(plan: Plan, ledger: Mapping[str, Entry], named: Collection[str]) -> None:
    """A file that appeared in one flight, and was deleted on its own, may have been the user's."""
    occupied = {parent_of(path) for path, entry in plan.kept.items() if entry.flights}
    for path in plan.create.keys() - plan.remove.keys() - set(named):
        was = ledger.get(path)
        unproven = was and was.flights < 2 and not was.writer
        if unproven and parent_of(path) in occupied:
            raise Refused(f"{path} was deleted, and may not be the task's own")


def folders_above(paths: Iterable[str]) -> set[str]:
    return {folder for parent in set(map(parent_of, paths)) for folder in lineage(parent)}


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]
