"""Looks into the scripts that a package manager runs in other packages, as in `pnpm -r test`.

A project that shares its root's script may have left these as they were.
"""

import os
import re
from collections.abc import Iterator

from single_flight import api
from single_flight_guard import inner, shell
from single_flight_guard.screen import OTHER_PACKAGES

_DEEPEST_PACKAGE = 3


def script_commands(command: shell.Command, name: str) -> Iterator[shell.Command]:
    """What the script `name` runs in any package, as a filter is too rich a language to follow."""
    if not re.search(OTHER_PACKAGES, " ".join(command.layers[0]).lower()):
        return
    root = api.find_root(command.folder, command.folder)
    for folder, below, files in os.walk(root):
        is_deepest = folder.removeprefix(root).count(os.sep) >= _DEEPEST_PACKAGE
        below[:] = [] if is_deepest else [n for n in below if n[0] != "." and n != "node_modules"]
        if "package.json" in files and folder != root:
            script = inner.package_scripts(folder).get(name)
            yield from shell.commands(script, folder) if isinstance(script, str) else ()
