"""Finds entry points. `importlib.metadata` does too, but importing it costs more than a reuse."""

import os
import sys

PLUGINS = "single_flight"
COMMANDS = "single_flight.commands"
TOOLS = "single_flight.tools"

_groups: dict[str, dict[str, str]] = {}


def entry_points(group: str) -> dict[str, str]:
    """Each name in one of our groups, with the `module:attribute` that it points to."""
    if not _groups:
        found: dict[str, dict[str, str]] = {PLUGINS: {}, COMMANDS: {}, TOOLS: {}}
        for text in _declarations():
            section = None
            for row in map(str.strip, text.splitlines()):
                if row.startswith("["):
                    section = found.get(row.strip("[]"))
                elif section is not None and "=" in row:
                    name, _, target = row.partition("=")
                    section.setdefault(name.strip(), target.partition("[")[0].strip())
        _groups.update(found)
    return _groups[group]


def load(target: str) -> object:
    """Import what an entry point points to."""
    module, _, attributes = target.partition(":")
    __import__(module)
    found: object = sys.modules[module]
    for attribute in filter(None, attributes.split(".")):
        found = getattr(found, attribute)
    return found


def _declarations() -> list[str]:
    texts = []
    for folder in filter(os.path.isdir, sys.path):
        try:
            names = os.listdir(folder)
        except OSError:
            continue
        for name in names:
            if name.endswith((".dist-info", ".egg-info")):
                try:
                    with open(f"{folder}/{name}/entry_points.txt", "rb", buffering=0) as file:
                        data = file.read()
                except OSError:
                    continue
                if b"[single_flight" in data:
                    texts.append(data.decode())
    return texts
