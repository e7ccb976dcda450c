"""What `doctor` finds of installs that raced each other."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping

from single_flight.api import Finding

_STORE_ERROR = re.compile(
    rb"ENOENT.{0,300}?(?:pnpm[/\\-]store|[/\\]v\d+[/\\](?:files|index|tmp)\b|_cacache)"
    rb"|ERR_PNPM_\w*INTEGRITY|EINTEGRITY|(?i:missing (?:\S+ ){0,3}\W?integrity)"
)
_FIX = (
    "with no other install running, remove node_modules and install again; then give the "
    'install task `lock = ["pnpm-store", "worktree:deps"]`'
)


def raced_installs(root: str, tails: Mapping[str, bytes]) -> Iterator[Finding]:
    for name, tail in tails.items():
        if _STORE_ERROR.search(tail):
            problem = f"the last output of {name} has a package store's ENOENT or integrity error"
            see = f"see `single-flight log {shlex.quote(name)}`"
            yield Finding("raced-install", f"{problem}; {see}", _FIX)
    for folder in dict.fromkeys([root, os.getcwd()]):
        store = f"{folder}/node_modules/.pnpm"
        _, folders, _ = next(os.walk(store), ("", [], []))
        packages = sorted(set(folders) - {"node_modules"})
        if empty := [name for name in packages if _has_no_file(f"{store}/{name}")]:
            more = f" and {len(empty) - 3} more" if empty[3:] else ""
            problem = f"{store} has empty folders: {', '.join(empty[:3])}{more}"
            yield Finding("raced-install", problem, _FIX)


def _has_no_file(folder: str) -> bool:
    """Links to other packages do not count as files."""
    if os.path.islink(folder):
        return False
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".bin"]
        if any(not os.path.islink(f"{parent}/{name}") for name in names):
            return False
    return True
