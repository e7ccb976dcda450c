"""Installs the guard as each agent's hook, and tells how to open its sandbox to the cache."""

import json
import re
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from single_flight import api
from single_flight_init import json_edit
from single_flight_init.plan import Plan


def _line(agent: str, project: str = ".", stream: str = "&2", status: int = 2) -> str:
    """A line of sh that passes on the guard's refusal or rewrite, and nothing else.

    Agents take a crash, a missing program or a usage error's exit 2 for a refusal too.
    """
    errors = "&1" if stream == "&2" else "/dev/null"
    guard = f"single-flight guard --agent {agent}"
    show = "printf '%s\\n' \"$said\""
    cases = f"*'single-flight: refused'*) {show} >{stream}; exit {status};;".replace(" >&1;", ";")
    if agent not in ("cursor", "antigravity"):
        guard, cases = f"{guard} --rewrite", f"'{{'*) {show};; {cases}"
    return (
        f'said=$(PATH="$PATH:{project}/.venv/bin" {guard} 2>{errors}); case $said in {cases} esac'
    )


LINES = {
    "claude": _line("claude", project="${CLAUDE_PROJECT_DIR:-.}"),
    "codex": _line("codex"),
    "gemini": _line("gemini"),
    "cursor": _line("cursor", stream="&1"),
    "copilot": _line("copilot", stream="&1", status=0),
    "antigravity": _line("antigravity", stream="&1", status=0),
}


def _group(agent: str, matcher: str, timeout: int = 10) -> dict[str, object]:
    hook = {"type": "command", "command": LINES[agent], "timeout": timeout}
    return {"matcher": matcher, "hooks": [hook]}


class Agent(NamedTuple):
    file: str
    signs: tuple[str, ...]  # Paths that show that the project uses this agent.
    event: tuple[str, ...] = ()  # Where its list of hooks is in the file.
    hook: object = None
    sandbox: str = ""  # The setting that makes a folder writable, with %s for the folder.
    versioned: bool = False


AGENTS = {
    "claude": Agent(
        ".claude/settings.json",
        (".claude", "CLAUDE.md"),
        ("hooks", "PreToolUse"),
        _group("claude", "Bash|PowerShell"),
        '~/.claude/settings.json: "sandbox": {"filesystem": {"allowWrite": [%s]}}',
    ),
    "codex": Agent(
        ".codex/hooks.json",
        (".codex",),
        ("hooks", "PreToolUse"),
        _group("codex", "Bash"),
        "~/.codex/config.toml: sandbox_workspace_write.writable_roots = [%s]",
    ),
    "gemini": Agent(
        ".gemini/settings.json",
        (".gemini", "GEMINI.md"),
        ("hooks", "BeforeTool"),
        _group("gemini", "run_shell_command", timeout=10_000),
        '~/.gemini/settings.json: "tools": {"sandboxAllowedPaths": [%s]}',
    ),
    "cursor": Agent(
        ".cursor/hooks.json",
        (".cursor", ".cursorrules"),
        ("hooks", "beforeShellExecution"),
        {"command": LINES["cursor"]},
        '~/.cursor/sandbox.json: "additionalReadwritePaths": [%s]',
        versioned=True,
    ),
    "copilot": Agent(
        ".github/hooks/single-flight.json",
        (".github/hooks", ".github/copilot", ".github/copilot-instructions.md"),
        ("hooks", "preToolUse"),
        {
            "type": "command",
            "matcher": "bash|powershell|run_in_terminal",
            "bash": LINES["copilot"],
            "powershell": "try { single-flight guard --agent copilot 2>$null } catch {}; exit 0",
            "timeoutSec": 10,
        },
        versioned=True,
    ),
    "opencode": Agent(
        ".opencode/plugins/single-flight.js", (".opencode", "opencode.json", "opencode.jsonc")
    ),
    # It documents no way to pass a command without granting it, so it has to be asked for.
    "antigravity": Agent(
        ".agents/hooks.json",
        (),
        ("single-flight", "PreToolUse"),
        _group("antigravity", "run_command"),
    ),
}


def in_use(root: Path) -> list[str]:
    found = [name for name in AGENTS if any((root / sign).exists() for sign in AGENTS[name].signs)]
    asked_for = root / AGENTS["antigravity"].file
    if asked_for.is_file() and b"single-flight" in asked_for.read_bytes():
        found.append("antigravity")
    return found or ["claude"]


def install(plan: Plan, names: list[str]) -> None:
    for name in names:
        agent = AGENTS[name]
        document = plan.open(plan.root / agent.file)
        if not agent.event:
            if not document.exists:
                document.text = files(__package__).joinpath("opencode.js").read_text("utf-8")
            continue
        settings = json_edit.load(document)
        if re.search(r"single[-_]flight\S* guard", json.dumps(settings.get(agent.event[0]))):
            continue
        if agent.versioned and "version" not in settings:
            json_edit.add(document, [], "version", 1)
        json_edit.append(document, list(agent.event), agent.hook)
        if name == "codex":
            plan.notes.append("Codex skips a new hook until you review it with /hooks.")
    cache = json.dumps(api.cache_folder(), ensure_ascii=False)
    settings_by_agent = {name: AGENTS[name].sandbox for name in names}
    if rows := [setting % cache for setting in settings_by_agent.values() if setting]:
        intro = "In a sandbox, machine-wide locks and results need the cache folder. To allow it:"
        plan.notes.append("\n    ".join([intro, *rows]))
