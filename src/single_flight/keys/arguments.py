"""Names a call's arguments for a miss. Only an option's name, or a path that is there, is safe."""

import os
import re

from single_flight.keys.programs import words_of
from single_flight.model.call import Call, Function
from single_flight.model.encoding import encode
from single_flight.system.paths import within
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace

_MOST = 200


def named_arguments(call: Call, workspace: Workspace) -> dict[str, str]:
    """A digest for each argument that has a safe name. The others may be secrets."""
    found: dict[str, list[object]] = {}
    if isinstance(call.work, Function):
        found = {name: [value] for name, value in call.work.parameters.items()}
    option = ""
    for word in [] if found else words_of(call.arguments)[:_MOST]:
        name = word.partition("::")[0]
        path = os.path.normpath(os.path.join(call.folder, name))
        if flag := re.match(r"--[A-Za-z][\w-]{0,40}(?==|$)|-[A-Za-z]", word):
            name = option = flag[0]
        elif not (name and name != "." and within(path, call.root) and os.path.exists(path)):
            name, option = option, ""
        found.setdefault(workspace.relative(name), []).append(word)
    return {
        f"argument {name}": "#" + state.digest(encode(values, workspace.relative))
        for name, values in found.items()
        if name
    }
