"""`single-flight guard`. It runs before every shell command, so it imports as late as it can."""

import sys

from single_flight import api
from single_flight_guard import agents, screen
lazy from single_flight_guard import advice, rules, sharing, shell, state

LONGEST_COMMAND = 100_000

HELP = f"""\
usage: single-flight guard [--agent NAME] [--rewrite]

Read an agent's hook payload on standard input. Refuse a command that the config lists under
[guard], or that removes locks or state. Pass all else in silence. `single-flight init` installs it.

  --agent NAME  {", ".join(agents.NAMES)} (default: claude)
  --rewrite     share the command of a reuse rule in place, if the agent lets a hook do that

example: echo '{{"tool_input": {{"command": "npx tsc"}}}}' | single-flight guard"""


class Answer:
    """To pass a command, it has neither. As a named tuple, it would cost the import of `typing`."""

    def __init__(self, *, refusal: str = "", rewritten: str = "") -> None:
        self.refusal = refusal
        self.rewritten = rewritten


def main(words: list[str]) -> int:
    """Share or refuse an agent's direct run of a shared command (a hook)."""
    if "--help" in words or "-h" in words:
        print(HELP)
        return 0
    agent = _agent([word for word in words if word != "--rewrite"])
    if sys.stdin and sys.stdin.isatty():
        raise api.UsageError("guard reads a hook's JSON on standard input; see guard --help")
    # The shell grammar imports `importlib.resources`, which costs more than all else together.
    sys.set_lazy_imports("all")
    try:
        request = agents.read_request(sys.stdin.buffer.read(), agent)
        request.takes_rewrite &= "--rewrite" in words
        answer = Answer() if api.disabled() else judge(request)
    except Exception:  # Whatever went wrong here, the agent must keep its shell.
        return 0
    if answer.refusal:
        return agents.refuse(agent, request, f"single-flight: {api.printable(answer.refusal)}")
    if answer.rewritten:
        agents.rewrite(agent, request, answer.rewritten)
    return 0


def judge(request: agents.Request) -> Answer:
    script = request.script
    if len(script) > LONGEST_COMMAND or not screen.needs_parsing(script, request.folder):
        return Answer()
    if request.powershell:
        script = shell.without_call_operators(script)
    commands = shell.commands(script, request.folder)
    if reason := state.refusal(commands):
        return Answer(refusal=reason)
    if not (matches := rules.matches(commands)):
        return Answer()
    unnoticed = all(sharing.may_rewrite(match, request.shows_folder) for match in matches)
    if request.takes_rewrite and unnoticed and (line := sharing.shared_line(script, matches)):
        return Answer(rewritten=line)
    return Answer(refusal=advice.refusal(request, matches))


def _agent(words: list[str]) -> str:
    match [part for word in words for part in word.split("=", 1)]:
        case []:
            return agents.NAMES[0]
        case ["--agent", name] if name in agents.NAMES:
            return name
        case ["--agent", name]:
            raise api.UsageError(f"guard: unknown agent {name}; {api.suggest(name, agents.NAMES)}")
    raise api.UsageError(f"guard takes only --agent NAME and --rewrite, not {' '.join(words)}")
