"""`single-flight guard`. It runs before every shell command, so it imports as late as it can."""

import sys

from single_flight import api
from single_flight_guard import agents, screen
lazy from single_flight_guard import rules, shell, state

LONGEST_COMMAND = 100_000

HELP = f"""\
usage: single-flight guard [--agent NAME]

Read an agent's hook payload on standard input. Refuse a command that the config lists under
[guard], or that removes locks or state. Pass all else in silence. `single-flight init` installs it.

  --agent NAME  {", ".join(agents.NAMES)} (default: claude)

example: echo '{{"tool_input": {{"command": "npx tsc"}}}}' | single-flight guard"""


def main(words: list[str]) -> int:
    """Refuse an agent's direct run of a shared command (a hook)."""
    if "--help" in words or "-h" in words:
        print(HELP)
        return 0
    agent = _agent(words)
    if sys.stdin and sys.stdin.isatty():
        raise api.UsageError("guard reads a hook's JSON on standard input; see guard --help")
    try:
        request = agents.request(sys.stdin.buffer.read())
        reason = None if api.disabled() else refusal(*request)
    except Exception:  # Whatever went wrong here, the agent must keep its shell.
        return 0
    return agents.refuse(agent, f"single-flight: {api.printable(reason)}") if reason else 0


def refusal(script: str, folder: str) -> str | None:
    """Why `script` must not run in `folder`, if it must not."""
    if len(script) > LONGEST_COMMAND or not screen.needs_parsing(script, folder):
        return None
    commands = shell.commands(script, folder)
    return state.refusal(commands) or rules.refusal(commands)


def _agent(words: list[str]) -> str:
    match [part for word in words for part in word.split("=", 1)]:
        case []:
            return agents.NAMES[0]
        case ["--agent", name] if name in agents.NAMES:
            return name
        case ["--agent", name]:
            raise api.UsageError(f"guard: unknown agent {name}; {api.suggest(name, agents.NAMES)}")
    raise api.UsageError(f"guard takes only --agent NAME, not {' '.join(words)}")
