"""The folders that each machine keeps in a place of its own, by names that all machines share."""

import os
import re
import sys

from single_flight.keys import environment
from single_flight.model.call import Call, Function
from single_flight.workspace import state

# Who and where the caller is. Their values are no paths, so they are left out of the key.
CALLER_VARIABLES = ("USER", "LOGNAME", "USERNAME", "HOSTNAME", "COMPUTERNAME")


def landmarks_of(call: Call) -> dict[str, str]:
    """The call's virtualenv, the Python that it was made from, its host's, and its home."""
    prefixes = map(os.path.dirname, environment.search_path(call.env).split(os.pathsep))
    venvs = (prefix for prefix in prefixes if os.path.isfile(f"{prefix}/pyvenv.cfg"))
    host = sys.prefix if isinstance(call.work, Function) else ""
    venv = next(venvs, "") or (host if host != sys.base_prefix else "")
    made_from = re.search(rb"(?m)^home *= *(.*?)(/bin)?\r?$", state.read(f"{venv}/pyvenv.cfg"))
    folders = {
        "venv": venv,
        "python": os.fsdecode(made_from[1]) if venv and made_from else "",
        "host": host,
        "host-python": host and sys.base_prefix,
        "home": call.env.get("HOME") or os.path.expanduser("~"),
    }
    found: dict[str, str] = {}
    for name, folder in folders.items():
        for suffix, path in (("", os.path.realpath(folder)), ("-link", folder)):
            # `/usr` is the same everywhere, and holds much besides Python.
            if os.path.isabs(folder) and path not in (*found.values(), "/", "/usr", "/usr/local"):
                found[name + suffix] = path
    return found
