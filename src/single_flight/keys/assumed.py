"""The assumed reads: the input files, what is installed, and what arguments and variables name."""

import os
from typing import NamedTuple

from pluggy import HookRelay

from single_flight.keys.arguments import named_arguments
from single_flight.keys.asking import ask
from single_flight.keys.inputs import InputFiles
from single_flight.keys.outside import source_files
from single_flight.keys.packages import package_folders, python_packages
from single_flight.keys.programs import Places, Programs, merged
from single_flight.model.call import Call
from single_flight.model.key import Facts, Key
from single_flight.system import files
from single_flight.system.paths import within
from single_flight.tree.index import Snapshot
from single_flight.workspace import state
lazy from single_flight.keys.manifest import Manifest

_INSTALLED = ("site-packages", "node_modules")


class Survey(NamedTuple):
    key: Key
    places: Places
    packages: dict[str, str]
    watched: dict[str, int]
    files: Snapshot
    stamp: str  # Of all, with files by their signatures. It holds only while nothing is touched.
    digest: str  # Of all, with files by their content. It is empty if they were not read.
    arguments: dict[str, str]

    def manifest(self) -> Manifest:
        key, found = self.key, self.files
        facts = (
            dict(key.request),
            dict(key.variables),
            {**key.toolchain, **self.packages},
            self.watched,
            self.arguments,
        )
        return Manifest(*facts, found.listing.files, found.signatures, found.digests)


def take_survey(
    call: Call,
    key: Key,
    inputs: InputFiles,
    programs: Programs,
    places: Places,
    hook: HookRelay,
    content: bool,
) -> Survey:
    with inputs.looking(read=content) as tree:
        if places.packages is None:
            places = places._replace(
                packages=package_folders(call, programs, places.programs.values())
            )
        facts = python_packages(call, places.packages or [], programs.workspace)
        facts.append(
            programs.arguments(
                places.named, lambda name: inputs.holds(name) or inputs.is_excluded(name)
            )
        )
        facts += [_source_in(call, inputs, folder, imported=True) for folder in places.imported]
        facts += [_source_in(call, inputs, path, imported=False) for path in places.named]
        packages, watched = merged([*facts, *ask(hook.single_flight_packages, call=call)])
    snapshot, watched = tree.snapshot, {**key.watched, **watched, **inputs.stamps}
    packages |= {f"{folder}/": "#" for folder in snapshot.listing.empty}
    for link, text in snapshot.listing.links.items():
        packages[link] = "#" + state.digest(programs.workspace.relative(text))
        path = os.path.join(call.root, link)
        watched[path] = files.signature(path, follow_symlinks=False)
    packages = {programs.workspace.relative(label): value for label, value in packages.items()}
    common = state.digest([key.identity, key.call, packages, state.digest(snapshot.listing.files)])
    stamp = state.digest([common, state.digest(snapshot.signatures), sorted(set(watched.values()))])
    digest = state.digest([common, state.digest(snapshot.digests)]) if content else ""
    arguments = named_arguments(call, programs.workspace)
    return Survey(key, places, packages, watched, snapshot, stamp, digest, arguments)


def _source_in(call: Call, inputs: InputFiles, folder: str, imported: bool) -> Facts:
    """A folder outside the worktree, which the task is given or has `imported` from."""
    if not os.path.isdir(folder) or not inputs.is_outside(folder := os.path.realpath(folder)):
        return Facts({})
    wide = (call.root, os.path.expanduser("~"), call.env.get("TMPDIR", "/tmp"))
    holds_much_else = any(within(os.path.realpath(each), folder) for each in wide)
    if holds_much_else != imported:
        return inputs.linked(folder) if imported and not folder.endswith(_INSTALLED) else Facts({})
    found = inputs.memoize(
        ["source", folder], lambda memo: source_files(folder, not imported, memo)
    )
    return Facts({folder: "#" + state.digest(found)} if found else {}, list(found))
