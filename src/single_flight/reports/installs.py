"""What `doctor` finds of installs that raced each other."""

import os
import re
import shlex
from collections.abc import Iterator

from single_flight.history.last import read_last, read_outlines
from single_flight.model.events import Finding
from single_flight.output.log import blocks
from single_flight.reports.output import open_last
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_STORE_ERROR = re.compile(
    rb"ENOENT.{0,300}?(?:pnpm[/\\-]store|[/\\]v\d+[/\\](?:files|index|tmp)\b|_cacache)"
    rb"|ERR_PNPM_\w*INTEGRITY|EINTEGRITY|(?i:missing (?:\S+ ){0,3}\W?integrity)"
)
_TAIL = 1 << 20
_FIX = (
    "with no other install running, remove node_modules and install again; then give the "
    'install task `lock = ["pnpm-store", "worktree:deps"]`'
)


def check_installs(workspace: Workspace) -> Iterator[Finding]:
    for name in read_outlines(workspace):
        if last := read_last(workspace, name):
            with open_last(workspace, last) as found:
                size = min(found[0].log_size, _TAIL) if found else 0
                tail = b"".join(blocks(found[1], found[0].log_size - size, size)) if found else b""
            if _STORE_ERROR.search(tail):
                yield Finding(
                    "raced-install",
                    f"the last output of {name} has a package store's ENOENT or integrity error; "
                    f"see `single-flight log {shlex.quote(name)}`",
                    _FIX,
                )
    for folder in dict.fromkeys([workspace.root, os.getcwd()]):
        store = f"{folder}/node_modules/.pnpm"
        packages = sorted(set(state.names(store)) - {"node_modules"})
        if empty := [name for name in packages if _is_hollow(f"{store}/{name}")]:
            more = f" and {len(empty) - 3} more" if empty[3:] else ""
            problem = f"{store} has empty folders: {', '.join(empty[:3])}{more}"
            yield Finding("raced-install", problem, _FIX)


def _is_hollow(folder: str) -> bool:
    """Whether a folder holds no file at any depth. Links to other packages are not files of its."""
    if not os.path.isdir(folder) or os.path.islink(folder):
        return False
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".bin"]
        if any(not os.path.islink(f"{parent}/{name}") for name in names):
            return False
    return True
