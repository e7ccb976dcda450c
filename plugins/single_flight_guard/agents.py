"""Each agent's hook protocol: where the command is, and how to refuse it.

There is no way to say yes here: an agent that hears "allow" skips its user's permission prompt.
"""

import json
import os
import sys
lazy import shlex

NAMES = ("claude", "codex", "gemini", "cursor", "copilot", "opencode", "antigravity")
REFUSED = 2

_SHELL_TOOLS = ("bash", "powershell", "shell", "exec_command", "run_command", "run_shell_command")


def request(data: bytes) -> tuple[str, str]:
    """The script in a hook's payload, and the folder where it would run.

    One reader serves all agents, because Cursor and Copilot also run Claude Code's hooks.
    """
    payload = json.loads(data)
    call = payload.get("toolCall", payload)
    tool = _first(call, "tool_name", "toolName", "name") or "shell"
    if tool.lower() not in _SHELL_TOOLS:  # Codex sends a patch in a field called "command".
        return "", ""
    arguments = call.get("tool_input") or call.get("toolArgs") or call.get("args") or call
    if isinstance(arguments, str):
        arguments = json.loads(arguments)
    script = arguments.get("command") or arguments.get("CommandLine") or ""
    if isinstance(script, list):
        script = shlex.join(script)
    roots = payload.get("workspace_roots") or payload.get("workspacePaths") or [""]
    session = _first(payload, "cwd") or roots[0]
    own = "" if arguments is payload else _first(arguments, "workdir", "dir_path", "cwd", "Cwd")
    return script, os.path.abspath(os.path.join(session, own))


def refuse(agent: str, reason: str) -> int:
    """Tell the agent, and return the exit status that goes with it."""
    if agent == "copilot":
        print(json.dumps({"permissionDecision": "deny", "permissionDecisionReason": reason}))
        return 0
    if agent == "antigravity":
        print(json.dumps({"decision": "deny", "reason": reason}))
        return 0
    if agent == "cursor":
        print(json.dumps({"permission": "deny", "user_message": reason, "agent_message": reason}))
    else:
        sys.stderr.buffer.write(f"{reason}\n".encode())  # Agents read UTF-8 in any locale.
        sys.stderr.flush()
    return REFUSED


def _first(fields: dict[str, str], *names: str) -> str:
    return next((fields[name] for name in names if fields.get(name)), "")
