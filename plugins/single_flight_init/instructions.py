"""The section in AGENTS.md, and the line in .gitignore."""

import shlex
from collections.abc import Iterator

from single_flight_init import kinds
from single_flight_init.plan import Plan

_HEADING = "## Shared commands (single-flight)"
_SECTION = """\
{heading}

Several agents may work here at once, so heavy commands go through `single-flight`. It reuses a
fresh result, joins a run in progress, or waits for its turn.

{rules}\
- For any other heavy command: `{tool} run -- COMMAND`.
- A command that says it is waiting has not hung. Do not kill it or start another.
- Never delete `.single-flight/` or a lock: a dead lock frees itself. `single-flight status` shows
  who holds one, and `single-flight cancel NAME` stops that run.
"""


def record(plan: Plan) -> None:
    agents = plan.open(plan.folder / "AGENTS.md")
    if _HEADING not in agents.text:
        rules = "".join(f"- {advice}\n" for advice in _advice(plan))
        gap = "\n" if agents.text.strip() else ""
        agents.append(gap + _SECTION.format(heading=_HEADING, rules=rules, tool=plan.tool))
    ignore = plan.open(plan.root / ".gitignore")
    if ".single-flight" not in (row.strip().strip("/") for row in ignore.text.splitlines()):
        ignore.append(".single-flight/\n")


def _advice(plan: Plan) -> Iterator[str]:
    shared = (command for command in dict.fromkeys(plan.shared) if command not in plan.rules)
    if listed := ", ".join(f"`{command}`" for command in shared):
        yield f"Prefer these, which are shared wherever they are defined: {listed}."
    by_prefix: dict[str, list[str]] = {}
    named: dict[object, str] = {}
    for command, rule in plan.rules.items():
        if isinstance(rule, str):
            yield f"Run `{rule}`, not `{command}`."
        elif "name" in rule:
            named.setdefault(rule["name"], f"`{rule['name']}` for `{command}`")
        else:
            prefix = f"{plan.tool} {shlex.join(['run', *kinds.flags(rule), '--'])}"
            by_prefix.setdefault(prefix, []).append(f"`{command}`")
    for prefix, commands in by_prefix.items():
        yield f"Put `{prefix}` before a direct call of {', '.join(commands)}."
    if named:
        yield f"Run `{plan.tool} run NAME`, with {', '.join(named.values())}."
