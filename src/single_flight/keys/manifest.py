"""A key as it is kept on disk, in order to say what differs from it."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from single_flight.model.miss import Change
from single_flight.system.files import SIGNATURE
from single_flight.tree import rows
from single_flight.tree.content import SIZE
from single_flight.workspace import state


class Manifest(NamedTuple):
    request: dict[str, str]
    variables: dict[str, str]
    toolchain: dict[str, str]
    watched: dict[str, int]
    arguments: dict[str, str]
    paths: bytes
    signatures: bytes
    digests: bytes

    def pack(self) -> list[bytes]:
        return state.pack({"facts": self[:5]}, self[5:])


def read_manifest(path: str) -> Manifest | None:
    found = state.unpack(state.read(path))
    return Manifest(*found[0]["facts"], *found[1]) if found else None


def differences(old: Manifest, new: Manifest) -> list[Change]:
    return _changes(old, new, changed_files(old, new))


def touches(old: Manifest, new: Manifest, but: Collection[str] = ()) -> list[Change]:
    """The same, counting a file that was written even if its content is what it was."""
    files = {path: how for path, how in touched_files(old, new).items() if path not in but}
    touched = [path for path, was in old.watched.items() if new.watched.get(path) != was]
    return _changes(old, new, files) or [
        Change("toolchain", os.path.basename(p), "changed") for p in touched
    ]


def changed_files(old: Manifest, new: Manifest) -> dict[str, str]:
    """Whether each file that differs was added, removed or changed."""
    return _files(old.paths, old.digests, new.paths, new.digests, SIZE)


def touched_files(old: Manifest, new: Manifest) -> dict[str, str]:
    return _files(old.paths, old.signatures, new.paths, new.signatures, SIGNATURE)


def _changes(old: Manifest, new: Manifest, files: dict[str, str]) -> list[Change]:
    request = list(_compare("call", old.request, new.request))
    others = [change for change in request if change.name != "an argument"]
    named = list(_compare("call", old.arguments, new.arguments)) if others != request else []
    return [
        *(named + others if named else request),
        *(Change("file", path, how) for path, how in files.items()),
        *(
            c
            for c in _compare("toolchain", old.toolchain, new.toolchain)
            if not _is_told(c.name, files)
        ),
        *_compare("variable", old.variables, new.variables),
    ]


def _is_told(name: str, files: dict[str, str]) -> bool:
    """A folder that is empty on one side needs no word beside those for its files."""
    is_folder = name.endswith("/")
    return name in files or (is_folder and any(f"{path}/".startswith(name) for path in files))


def _compare(kind: str, old: dict[str, str], new: dict[str, str]) -> Iterator[Change]:
    for name in sorted({name for name, _ in old.items() ^ new.items()}):
        how = "added" if name not in old else "removed" if name not in new else "changed"
        values = (side.get(name, "#") for side in (old, new))
        yield Change(
            kind, name, how, *(None if value.startswith("#") else value for value in values)
        )


def _files(old_paths: bytes, old: bytes, new_paths: bytes, new: bytes, size: int) -> dict[str, str]:
    was = rows.moved(old, size, old_paths, new_paths)
    found = dict.fromkeys(rows.pick(new_paths, [*rows.differing(was, new, size)]), "changed")
    found |= dict.fromkeys(rows.missing(new_paths, old_paths), "added")
    found |= dict.fromkeys(rows.missing(old_paths, new_paths), "removed")
    return {os.fsdecode(path): found[path] for path in sorted(found)}
