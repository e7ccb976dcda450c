"""Each agent's installed hook, started as that agent starts it and given that agent's payload."""

import json

import pytest

from harness import need

# Loads the plugin as either major version of OpenCode does, and makes one call of its shell tool.
OPENCODE = """
import { readFileSync } from "node:fs";
const source = readFileSync(".opencode/plugins/single-flight.js", "base64");
const plugin = (await import(`data:text/javascript;base64,${source}`)).default;
const [version, command] = process.argv.slice(1), directory = process.cwd();
try {
  if (version === "opencode 1") {
    const hooks = await plugin.server({ directory });
    const args = { command };
    await hooks["tool.execute.before"]({ tool: "bash" }, { args });
    if (args.command !== command) console.log(JSON.stringify(args));
  } else {
    const hooks = {};
    await plugin.setup({ location: { directory }, tool: { hook: (on, run) => (hooks[on] = run) } });
    await hooks["execute.before"]({ tool: "shell", input: { command } });
  }
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
"""
AGENTS = ["claude", "codex", "gemini", "cursor", "copilot", "antigravity"]
AGENTS += ["opencode 1", "opencode 2"]


def ask(scratch, agent, command):
    def settings(file):
        return json.loads(scratch.read(file))

    def grouped(groups, tool):
        [group] = groups
        assert tool in group["matcher"].split("|") and group["hooks"][0]["type"] == "command"
        return group["hooks"][0]["command"]

    cwd = str(scratch.path)
    if agent.startswith("opencode"):
        done = scratch.run("node", "--input-type=module", "-e", OPENCODE, agent, command)
        return done.returncode, done.stdout, done.stderr
    if agent == "cursor":
        assert settings(".cursor/hooks.json")["version"] == 1
        line = settings(".cursor/hooks.json")["hooks"]["beforeShellExecution"][0]["command"]
        payload = {"command": command, "cwd": "", "workspace_roots": [cwd]}
    elif agent == "copilot":
        assert settings(".github/hooks/single-flight.json")["version"] == 1
        line = settings(".github/hooks/single-flight.json")["hooks"]["preToolUse"][0]["bash"]
        payload = {"cwd": cwd, "toolName": "bash", "toolArgs": json.dumps({"command": command})}
    elif agent == "antigravity":
        line = grouped(settings(".agents/hooks.json")["single-flight"]["PreToolUse"], "run_command")
        call = {"name": "run_command", "args": {"CommandLine": command, "Cwd": cwd}}
        payload = {"toolCall": call, "workspacePaths": [cwd]}
    else:
        file, event, tool = {
            "claude": (".claude/settings.json", "PreToolUse", "Bash"),
            "codex": (".codex/hooks.json", "PreToolUse", "Bash"),
            "gemini": (".gemini/settings.json", "BeforeTool", "run_shell_command"),
        }[agent]
        line = grouped(settings(file)["hooks"][event], tool)
        payload = {"cwd": cwd, "hook_event_name": event, "tool_name": tool}
        payload |= {"tool_input": {"command": command, "timeout": 5}, "permission_mode": "default"}
        payload |= {"turn_id": "1"} if agent == "codex" else {}
    done = scratch.run("sh", "-c", line, given=json.dumps(payload))
    return done.returncode, done.stdout, done.stderr


@pytest.fixture(params=AGENTS)
def agent(request, scratch):
    need("node" if request.param.startswith("opencode") else "sh")
    rules = "tsc = '''run \"it\" $(so) \\n 100%s'''\nmypy = { reuse = true }"
    scratch.write({"single-flight.toml": f"[guard]\n{rules}\n"})
    scratch.adopt("--agent", request.param.split()[0])
    return request.param


def test_the_hook_refuses_in_the_agents_words_and_passes_in_silence(scratch, agent):
    assert ask(scratch, agent, "grep tsc AGENTS.md") == (0, "", "")
    status, output, errors = ask(scratch, agent, "npx tsc")
    reason = (
        "single-flight: refused `tsc`: this project shares it, so that agents do not run it "
        'all at once. Run `run "it" $(so) \\n 100%s` instead.'
    )
    expected = {
        "cursor": (2, {"permission": "deny", "user_message": reason, "agent_message": reason}, ""),
        "copilot": (0, {"permissionDecision": "deny", "permissionDecisionReason": reason}, ""),
        "antigravity": (0, {"decision": "deny", "reason": reason}, ""),
    }.get(agent, (2, "", reason + "\n"))
    assert (status, output and json.loads(output), errors) == expected


def test_the_hook_rewrites_where_that_grants_nothing(scratch, agent):
    typed = r"mypy 'single-flight: refused' \\n %s"
    command = {"command": f"single-flight run --reuse -- {typed}"}
    whole = command | {"timeout": 5}
    updated = {"hookEventName": "PreToolUse", "updatedInput": whole}
    expected = {
        "claude": {"hookSpecificOutput": updated},
        "codex": {"hookSpecificOutput": updated | {"permissionDecision": "allow"}},
        "gemini": {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": whole}},
        "copilot": {"modifiedArgs": command},
        "opencode 1": command,
    }.get(agent)
    status, output, errors = ask(scratch, agent, typed)
    if expected:
        assert (status, json.loads(output), errors) == (0, expected, "")
    else:
        assert "Run `single-flight run --reuse -- mypy" in output + errors


def test_the_hook_passes_when_the_tool_is_missing_or_broken(scratch, agent):
    folder = scratch.uninstall("sh", *["node"] * agent.startswith("opencode"))
    assert ask(scratch, agent, "tsc") == (0, "", "")
    for broken in (
        "echo Traceback >&2; exit 1",
        "echo 'single-flight: unknown command guard' >&2; exit 2",
        "kill -KILL $$",
    ):
        scratch.program(folder / "single-flight", broken)
        status, output, _ = ask(scratch, agent, "tsc")
        assert (status, output) == (0, "")


def test_the_hook_finds_the_tool_in_a_virtualenv_that_is_not_active(scratch):
    scratch.write({"single-flight.toml": "[guard]\ntsc = 'make check'\n"})
    scratch.adopt()
    (scratch.path / ".venv/bin").mkdir(parents=True)
    tool = need("single-flight")
    (scratch.path / ".venv/bin/single-flight").symlink_to(tool)
    scratch.uninstall("sh")
    assert scratch.hook("tsc").returncode == 2


def test_hooks_go_to_the_agents_in_use_and_no_sandbox_is_widened(scratch):
    scratch.write({".codex/config.toml": "", "GEMINI.md": "", ".agents/skills/a.md": ""})
    said = scratch.adopt()
    written = {path.relative_to(scratch.path).as_posix() for path in scratch.files()}
    assert {name for name in written if name.endswith(".json")} == {
        ".codex/hooks.json",
        ".gemini/settings.json",
    }
    cache = scratch.env["SINGLE_FLIGHT_HOME"]
    assert f'writable_roots = ["{cache}"]' in said
    assert not any(cache.encode() in data for data in scratch.files().values())
    assert not any((scratch.base / "home").iterdir())
