"""A key as it is kept on disk, in order to say what differs from it."""

import os
from collections.abc import Collection
from typing import NamedTuple

from single_flight import state
from single_flight.keys import rows
from single_flight.keys.content import SIZE
from single_flight.keys.key import Key
from single_flight.system.files import SIGNATURE


class Manifest(NamedTuple):
    request: dict[str, str]
    variables: dict[str, str]
    toolchain: dict[str, str]
    watched: dict[str, int]
    paths: bytes
    signatures: bytes
    digests: bytes

    def pack(self) -> list[bytes]:
        return state.pack({"facts": self[:4]}, self[4:])


def manifest_of(key: Key) -> Manifest:
    found = key.files
    blobs = (found.listing.files, found.signatures, found.digests) if found else [b""] * 3
    return Manifest(key.request, key.variables, key.toolchain, key.watched, *blobs)


def read_manifest(path: str) -> Manifest | None:
    found = state.unpack(state.read(path))
    return Manifest(*found[0]["facts"], *found[1]) if found else None


def differences(old: Manifest, new: Manifest) -> list[str]:
    """What makes one key differ from another, in words."""
    return _facts(old, new, changed_files(old, new))


def touches(old: Manifest, new: Manifest, but: Collection[str] = ()) -> list[str]:
    """The same, counting a file that was written even if its content is what it was."""
    files = {path: how for path, how in touched_files(old, new).items() if path not in but}
    touched = [path for path, was in old.watched.items() if new.watched.get(path) != was]
    return _facts(old, new, files) or [f"{os.path.basename(path)} changed" for path in touched]


def changed_files(old: Manifest, new: Manifest) -> dict[str, str]:
    """Whether each file that differs was added, removed or changed."""
    return _files(old.paths, old.digests, new.paths, new.digests, SIZE)


def touched_files(old: Manifest, new: Manifest) -> dict[str, str]:
    return _files(old.paths, old.signatures, new.paths, new.signatures, SIGNATURE)


def summary(found: list[str]) -> str:
    more = f" and {len(found) - 2} more" if found[2:] else ""
    return ", ".join(found[:2]) + more


def _facts(old: Manifest, new: Manifest, files: dict[str, str]) -> list[str]:
    edits = [
        f"{path} {how}" if how == "changed" else f"{path} was {how}" for path, how in files.items()
    ]
    request = [f"{name} differs" for name in _unequal(old.request, new.request)]
    variables = [f"{name} differs" for name in _unequal(old.variables, new.variables)]
    toolchain = []
    for name in _unequal(old.toolchain, new.toolchain):
        was, now = old.toolchain.get(name), new.toolchain.get(name)
        if was is None or now is None:
            toolchain.append(f"{name} was {'added' if was is None else 'removed'}")
        else:
            toolchain.append(f"{name} changed" if now[:1] == "#" else f"{name} {was} → {now}")
    return list(dict.fromkeys([*request, *edits, *toolchain, *variables]))


def _unequal(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in old.items() ^ new.items()})


def _files(old_paths: bytes, old: bytes, new_paths: bytes, new: bytes, size: int) -> dict[str, str]:
    was = rows.moved(old, size, old_paths, new_paths)
    found = dict.fromkeys(rows.pick(new_paths, [*rows.differing(was, new, size)]), "changed")
    found |= dict.fromkeys(rows.missing(new_paths, old_paths), "added")
    found |= dict.fromkeys(rows.missing(old_paths, new_paths), "removed")
    return {os.fsdecode(path): found[path] for path in sorted(found)}
