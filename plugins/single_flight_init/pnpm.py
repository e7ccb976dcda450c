"""Keeps pnpm from installing by itself, which it does before a script can take any lock."""

import re

from single_flight_init.plan import Plan

_FILE = "pnpm-workspace.yaml"
_SETTING = re.compile(r"""(?m)^["']?verifyDepsBeforeRun["']?[ \t]*:([ \t]*["']?(\w*)["']?)""")
_LINES = """\
# pnpm's automatic install would run outside single-flight's locks.
verifyDepsBeforeRun: error
"""


def stop_automatic_installs(plan: Plan, pinned: str) -> None:
    """With `warn` or `false`, a script would run on dependencies that are out of date."""
    paths = (folder / _FILE for folder in plan.folders)
    document = plan.open(next((path for path in paths if path.exists()), plan.folder / _FILE))
    if found := _SETTING.search(document.text):
        if found[2] in ("error", "warn", "false"):
            return
        document.splice(*found.span(1), " error")
    elif re.match(r"pnpm@(\d|10)\.", pinned):  # These install only if the setting asks for it.
        return
    else:
        rows = re.findall(r"(?m)^(?!---|[ \t]*#).*\S", document.text)
        if rows and (rows[0][0] in "{[ " or "..." in rows):
            raise document.refusal("cannot add to it safely; write one unindented setting a line")
        document.append(_LINES)
    plan.notes.append(
        "pnpm will no longer install by itself. When it says that the dependencies are out of "
        f"date, run `{plan.tool} run install`."
    )
