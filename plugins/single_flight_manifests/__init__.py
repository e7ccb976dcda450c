"""What a launcher such as uv, cargo or pnpm reads for a task: manifests, locks and local packages.

A script, a makefile or a function may start a launcher unseen, so the command is not asked which.
"""

import itertools
import os

from single_flight import api
lazy from single_flight_manifests.projects import facts_of

MANIFESTS = ("package.json", "pyproject.toml", "pixi.toml", "Pipfile", "Cargo.toml", "go.mod")
_FOLDER_FLAGS = ("-C", "--project", "--directory", "--dir", "--cwd", "--prefix", "--manifest-path")


@api.hookimpl
def single_flight_packages(call: api.Call) -> api.Facts | None:
    found = [path for name in MANIFESTS for path in call.keys.find(name)]
    if not (found or call.options.inputs):
        return None
    starts = [call.folder, *map(os.path.dirname, found)]
    if call.options.inputs:
        starts += [os.path.join(call.task.folder, entry) for entry in _input_paths(call)]
        starts += [os.path.join(call.folder, path) for path in _flagged_paths(call)]
    above = {up for start in set(starts) for up in api.ancestors(os.path.normpath(start))}
    return facts_of(call, sorted(up for up in above if api.within(up, call.root)))


def _input_paths(call: api.Call) -> list[str]:
    """The folder of each entry. A plugin's entry, such as `tsconfig:`, has a prefix."""
    paths = (entry.rpartition(":")[2] for entry in call.options.inputs if entry[:1] != "!")
    return [
        path if os.path.isdir(os.path.join(call.task.folder, path)) else os.path.dirname(path)
        for path in paths
    ]


def _flagged_paths(call: api.Call) -> list[str]:
    argv = call.work.argv if isinstance(call.work, api.Command) else ()
    words = [part for word in argv for part in word.split("=", 1)]
    return [path for flag, path in itertools.pairwise(words) if flag in _FOLDER_FLAGS]
