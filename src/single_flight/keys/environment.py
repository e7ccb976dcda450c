"""The variables that count: all of them, less those that only tell one caller from another."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
lazy from fnmatch import fnmatchcase

from single_flight.workspace import state

# Exact names. SSH_HOST or KITTY_URL may be an application's own.
_IGNORED = frozenset(
    """
    _ PWD OLDPWD SHLVL PS1 TMUX TMUX_PANE STY WINDOWID COLUMNS LINES GPG_TTY TMPDIR TMP TEMP
    SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY SSH_ASKPASS SSH_ASKPASS_REQUIRE
    XDG_SESSION_ID XDG_SESSION_CLASS XDG_SESSION_TYPE INVOCATION_ID SESSIONNAME SECURITYSESSIONID
    LaunchInstanceID XPC_FLAGS XPC_SERVICE_NAME __CFBundleIdentifier

    TERM COLORTERM NO_COLOR COLORFGBG EDITOR GIT_EDITOR PAGER GIT_PAGER GH_PAGER MANPAGER AWS_PAGER
    TERM_SESSION_ID TERM_PROGRAM TERM_PROGRAM_VERSION LC_TERMINAL LC_TERMINAL_VERSION
    ITERM_PROFILE ITERM_SESSION_ID SHELL_SESSION_ID SHELL_SESSION_DIR SHELL_SESSION_FILE
    KITTY_INSTALLATION_DIR KITTY_LISTEN_ON KITTY_PID KITTY_PUBLIC_KEY KITTY_WINDOW_ID
    WEZTERM_PANE WEZTERM_UNIX_SOCKET ALACRITTY_LOG ALACRITTY_SOCKET ALACRITTY_WINDOW_ID
    GNOME_TERMINAL_SCREEN GNOME_TERMINAL_SERVICE KONSOLE_DBUS_SERVICE KONSOLE_DBUS_SESSION
    KONSOLE_DBUS_WINDOW WT_SESSION WT_PROFILE_ID VSCODE_PID VSCODE_CWD VSCODE_INJECTION
    VSCODE_IPC_HOOK VSCODE_IPC_HOOK_CLI VSCODE_NONCE VSCODE_NLS_CONFIG VSCODE_GIT_IPC_HANDLE
    VSCODE_GIT_ASKPASS_MAIN VSCODE_GIT_ASKPASS_NODE VSCODE_GIT_ASKPASS_EXTRA_ARGS

    DIRENV_DIFF DIRENV_DIR DIRENV_FILE DIRENV_WATCHES FNM_MULTISHELL_PATH ATUIN_SESSION
    ATUIN_HISTORY_ID STARSHIP_SESSION_KEY STARSHIP_SHELL HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET
    HYPERFINE_ITERATION UV_RUN_RECURSION_DEPTH VIRTUAL_ENV_PROMPT COREPACK_ENABLE_AUTO_PIN
    NoDefaultCurrentDirectoryInExePath NODEFAULTCURRENTDIRECTORYINEXEPATH

    AI_AGENT CLAUDECODE CLAUDE_PID CLAUDE_EFFORT CLAUDE_PROJECT_DIR CODEX_THREAD_ID CODEX_SESSION_ID
    CODEX_CI CODEX_SHELL GEMINI_CLI CURSOR_AGENT CURSOR_TRACE_ID CURSOR_CONVERSATION_ID COPILOT_CLI
    COPILOT_AGENT_SESSION_ID OPENCODE OPENCODE_PID OPENCODE_SESSION_ID
    """.split()  # noqa: SIM905
)
# No application could own a name that starts in one of these ways.
_PREFIXES = (
    "SINGLE_FLIGHT_",
    "__MISE_",
    "CLAUDE_CODE_",
    "CODEX_INTERNAL_",
    "CODEX_MANAGED_",
    "GEMINI_CLI_",
)
# Plain words are ignored only with the values that a shell, a launcher or an agent gives them.
_GIVEN = {
    "AGENT": "1|amp|goose",
    "PROMPT": r"(\(.*\) )?\$P\$G",
    "UV": r".*[/\\]uv(\.exe)?",
    "PRE_COMMIT": "1",
    "GIT_TRACE2": r".*\.git-trace",  # A flight around this call has set it.
    "LC_CTYPE": r"(C\.)?UTF-8",  # Python sets it when there is no locale.
}
# Git gives these to its hooks. There they count only for a task that runs git.
HOOK_VARIABLES = (
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_CONFIG_PARAMETERS", "GIT_DIR"),
    *("GIT_EXEC_PATH", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_REFLOG_ACTION", "GIT_WORK_TREE"),
)
_SANDBOXES = ("CODEX_SANDBOX", "SANDBOX_RUNTIME", "CURSOR_SANDBOX")
# Sandboxes give these a new port and password each time. An application's API_PROXY is not one.
_PROXIES = tuple(
    f"{kind}_PROXY"
    for kind in ("HTTP", "HTTPS", "ALL", "FTP", "GRPC", "RSYNC", "WS", "WSS", "CONFIG")
)
_LOCAL_PROXY = r"([^/@\s]*@)?(localhost|127\.0\.0\.1|\[::1\]):(\d+|%h:%p,proxyport=[^'\s]*)"
# The same port and password, as Claude Code's sandbox gives them to gcloud and to ssh.
_PROXY_PARTS = (
    "CLOUDSDK_PROXY_PORT",
    "CLOUDSDK_PROXY_USERNAME",
    "CLOUDSDK_PROXY_PASSWORD",
    "SRT_SSH_PROXY_COMMAND",
)
# What `pass_env` always lets through: the basics, Windows's, make's, and a flight's own.
_BASE = frozenset(
    """
    PATH HOME USER LOGNAME TMPDIR TMP TEMP TERM COLORTERM NO_COLOR XDG_CACHE_HOME
    SYSTEMROOT WINDIR COMSPEC PATHEXT USERPROFILE USERNAME APPDATA LOCALAPPDATA
    MAKEFLAGS MFLAGS MAKELEVEL MAKEFILES CARGO_MAKEFLAGS GIT_TRACE2
    """.split()  # noqa: SIM905
)


def passed(env: Mapping[str, str], globs: Sequence[str]) -> frozendict[str, str]:
    """The variables that a task with `pass_env` is given."""
    always = _BASE.union(HOOK_VARIABLES if "GIT_EXEC_PATH" in env else ())

    def passes(name: str) -> bool:
        if name in always or name.startswith(("SINGLE_FLIGHT_", *_SANDBOXES)):
            return True
        return _last_match(name, globs) or False

    return frozendict({name: value for name, value in env.items() if passes(name)})


def _last_match(name: str, globs: Sequence[str]) -> bool | None:
    """Whether the last glob that matches has no `!` before it."""
    matches = (glob for glob in reversed(globs) if fnmatchcase(name, glob.removeprefix("!")))
    return next((not glob.startswith("!") for glob in matches), None)


def counted(
    given: Mapping[str, str],
    env: Mapping[str, str],
    globs: Sequence[str],
    relative: Callable[[str], str],
) -> dict[str, str]:
    """A digest for each variable that counts. Of the user's globs, the last that matches wins.

    `env` is what the plugins have left of the variables that the call was `given`.
    """
    found = {}
    for name, value in {**given, **env}.items():
        if (ignored := _last_match(name, globs) if globs else None) is None:
            ignored = name not in env or _only_tells_callers_apart(name, value, given)
        if not ignored:
            if name.upper().endswith(_PROXIES) or name == "GIT_SSH_COMMAND":
                value = re.sub(_LOCAL_PROXY, "<local>", value)
            found[name] = "#" + state.digest(relative(value).encode(errors="surrogatepass"))
    return found


def _only_tells_callers_apart(name: str, value: str, env: Mapping[str, str]) -> bool:
    if name in _GIVEN:
        return bool(re.fullmatch(_GIVEN[name], value))
    if name in HOOK_VARIABLES:
        return "GIT_EXEC_PATH" in env
    if name in _PROXY_PARTS:
        return "SANDBOX_RUNTIME" in env
    return name in _IGNORED or name.startswith(_PREFIXES + _SANDBOXES)


def search_path(env: Mapping[str, str]) -> str:
    """`PATH`, less the folder of its own programs that git puts first for a hook."""
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if folder != env.get("GIT_EXEC_PATH"))


def sandbox(env: Mapping[str, str]) -> str:
    """Which sandbox a caller is in. It counts for failures only, which it may have caused."""
    return " ".join(sorted(name for name in env if name.startswith(_SANDBOXES)))
