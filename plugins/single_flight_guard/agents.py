"""Each agent's hook protocol: where the command is, and how to refuse or rewrite it.

There is no way to say yes here: an agent that hears "allow" skips its user's permission prompt.
Codex is the exception. It wants that word with a rewrite, and then asks its user as it always does.
"""

import json
import os
import sys
lazy import shlex
lazy from typing import Any

NAMES = ("claude", "codex", "gemini", "cursor", "copilot", "opencode", "antigravity")
REFUSED = 2

_SHELL_TOOLS = {"bash", "powershell", "shell", "exec_command", "run_command", "run_shell_command"}
_SHELL_TOOLS |= {"run_in_terminal", "runinterminal", "runterminalcommand"}  # Copilot in VS Code.


class Request:
    """A script that an agent is about to run, and the folder where it would start."""

    def __init__(self, script: str, folder: str) -> None:
        self.script = script
        self.folder = folder
        self.arguments: dict[str, object] = {}  # All that the shell tool was given.
        self.tool = "bash"
        self.shows_folder = True
        self.takes_rewrite = False

    @property
    def powershell(self) -> bool:
        return self.tool == "powershell" or (os.name == "nt" and self.tool != "bash")


def read_request(data: bytes, agent: str) -> Request:
    """One reader serves all agents, because Cursor and Copilot also run Claude Code's hooks."""
    payload = json.loads(data)
    call = payload.get("toolCall", payload)
    tool = (_first(call, "tool_name", "toolName", "name") or "shell").lower()
    if tool not in _SHELL_TOOLS:  # Codex sends a patch in a field called "command".
        return Request("", "")
    arguments = call.get("tool_input") or call.get("toolArgs") or call.get("args") or call
    if isinstance(arguments, str):
        arguments = json.loads(arguments)
    script = arguments.get("command") or arguments.get("CommandLine") or ""
    roots = payload.get("workspace_roots") or payload.get("workspacePaths") or [""]
    session = _first(payload, "cwd") or roots[0]
    own = "" if arguments is payload else _first(arguments, "workdir", "dir_path", "cwd", "Cwd")
    folder = os.path.abspath(os.path.join(session, own))
    request = Request(shlex.join(script) if isinstance(script, list) else script, folder)
    request.arguments, request.tool = arguments, tool
    # Codex leaves its tool's folder out, and Copilot's shell may have left the session's.
    request.shows_folder = agent not in ("codex", "copilot")
    # On Windows, even a tool that is called Bash may be PowerShell.
    request.takes_rewrite = isinstance(script, str) and os.name != "nt" and _is_from(agent, payload)
    return request


def _is_from(agent: str, payload: dict[str, Any]) -> bool:
    """Whether the payload shows that the agent that the hook was written for is the one asking."""
    event = payload.get("hook_event_name"), payload.get("tool_name")
    match agent:
        case "claude":  # Codex, Cursor and Copilot each add one of these fields to its format.
            imitated = payload.keys() & {"turn_id", "cursor_version", "timestamp"}
            return event == ("PreToolUse", "Bash") and "permission_mode" in payload and not imitated
        case "codex":
            return event == ("PreToolUse", "Bash") and "turn_id" in payload
        case "gemini":
            return event == ("BeforeTool", "run_shell_command")
        case "copilot":
            return payload.get("toolName") == "bash"
        case "opencode":
            return event == ("tool.execute.before", "bash")
    return False  # In Cursor and Antigravity, a rewrite may skip the user's prompt.


def rewrite(agent: str, request: Request, script: str) -> None:
    arguments = request.arguments | {"command": script}
    updated = {"hookEventName": "PreToolUse", "updatedInput": arguments}
    answers = {
        "claude": {"hookSpecificOutput": updated},
        "codex": {"hookSpecificOutput": updated | {"permissionDecision": "allow"}},
        "gemini": {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}},
        "copilot": {"modifiedArgs": arguments},
        "opencode": {"command": script},
    }
    print(json.dumps(answers[agent]))


def refuse(agent: str, request: Request, reason: str) -> int:
    """Tell the agent, and return the exit status that goes with it."""
    if agent == "copilot":
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        in_vs_code = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
        print(json.dumps(in_vs_code if "terminal" in request.tool else denial))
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
