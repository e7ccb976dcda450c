"""The source in a folder outside the worktree that may hold much else, such as data."""

import os

from single_flight.model.key import Memo
from single_flight.workspace import state
lazy from single_flight.tree import harmless

_SUFFIXES = tuple(
    f".{suffix}"
    for suffix in "py pyi js mjs cjs jsx ts mts cts tsx sql c h cc cpp rs go rb java sh".split()  # noqa: SIM905
)
_MOST_ENTRIES = 50_000  # A folder with more than this is one of data.


def source_files(top: str, deep: bool, memo: Memo) -> dict[str, str]:
    """The digest of each source file, by its path."""
    found, folders, entries = {}, [top], 0
    for folder in folders:
        names = memo.names(folder)
        if (entries := entries + len(names)) > _MOST_ENTRIES:
            break
        for name in names if "pyvenv.cfg" not in names else ():
            path = os.path.join(folder, name)
            if name.endswith(_SUFFIXES):
                found[path] = memo.parse(path, state.digest)
            elif (
                deep
                and os.path.isdir(path)
                and not (os.path.islink(path) or harmless.is_cache(name))
            ):
                folders.append(path)
    return found
