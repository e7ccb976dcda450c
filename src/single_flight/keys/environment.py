"""The variables that count: all of them, less those that only tell one caller from another."""

import re
from collections.abc import Callable, Mapping, Sequence
lazy from fnmatch import fnmatchcase

from single_flight import state

_IGNORED = """
    _ PWD OLDPWD SHLVL PS1 TMUX TMUX_PANE STY SSH_* XDG_SESSION_* WINDOWID COLUMNS LINES GPG_TTY
    TMPDIR TMP TEMP SINGLE_FLIGHT_*

    VSCODE_* ITERM_* TERM_SESSION_ID TERM_PROGRAM* LC_TERMINAL* SHELL_SESSION_* SECURITYSESSIONID
    LaunchInstanceID XPC_* COLORFGBG KITTY_* WEZTERM_* ALACRITTY_* WT_SESSION INVOCATION_ID
    GNOME_TERMINAL_* KONSOLE_DBUS_* WT_PROFILE_ID PROMPT SESSIONNAME

    TERM COLORTERM NO_COLOR COLOR *PAGER EDITOR GIT_EDITOR

    DIRENV_DIFF DIRENV_DIR DIRENV_FILE DIRENV_WATCHES __MISE_* FNM_MULTISHELL_PATH ATUIN_*
    STARSHIP_* HYPERFINE_* UV UV_RUN_RECURSION_DEPTH VIRTUAL_ENV_PROMPT

    AGENT AGENT_ID AI_AGENT CLAUDECODE CLAUDE_CODE_* CLAUDE_PID CLAUDE_EFFORT CLAUDE_PROJECT_DIR
    CODEX_THREAD_ID CODEX_SESSION_ID CODEX_CI CODEX_SHELL CODEX_INTERNAL_* CODEX_MANAGED_*
    GEMINI_CLI GEMINI_CLI_* CURSOR_AGENT CURSOR_TRACE_ID CURSOR_CONVERSATION_ID COPILOT_CLI
    COPILOT_AGENT_SESSION_ID OPENCODE OPENCODE_PID OPENCODE_SESSION_ID COREPACK_ENABLE_AUTO_PIN
    NoDefaultCurrentDirectoryInExePath NODEFAULTCURRENTDIRECTORYINEXEPATH
""".split()  # noqa: SIM905
_NAMES = frozenset(_IGNORED)
_STARTS = tuple(glob[:-1] for glob in _IGNORED if glob.endswith("*"))
_ENDS = tuple(glob[1:] for glob in _IGNORED if glob.startswith("*"))
_SANDBOXES = ("CODEX_SANDBOX", "SANDBOX_RUNTIME", "CURSOR_SANDBOX")
# Sandboxes give these a new local port for each call. An application's own API_PROXY is not one.
_PROXIES = tuple(
    f"{kind}_PROXY"
    for kind in ("HTTP", "HTTPS", "ALL", "FTP", "GRPC", "RSYNC", "WS", "WSS", "CONFIG")
)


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
        ignored = name in _NAMES or name.startswith(_STARTS + _SANDBOXES) or name.endswith(_ENDS)
        ignored |= name not in env
        if name == "LC_CTYPE" and value in ("C.UTF-8", "UTF-8"):
            ignored = True  # Python sets it when there is no locale.
        for glob in globs:
            if fnmatchcase(name, glob.removeprefix("!")):
                ignored = not glob.startswith("!")
        if not ignored:
            if name.upper().endswith(_PROXIES) or name == "GIT_SSH_COMMAND":
                value = re.sub(
                    r"([^/@\s]*@)?(localhost|127\.0\.0\.1|\[::1\]):\d+", "<local>", value
                )
            found[name] = "#" + state.digest(relative(value).encode(errors="surrogatepass"))
    return found


def sandbox(env: Mapping[str, str]) -> str:
    """Which sandbox a caller is in. It counts for failures only, which it may have caused."""
    return " ".join(sorted(name for name in env if name.startswith(_SANDBOXES)))
