"""Which package script a command is."""

import contextlib
import json
from collections.abc import Mapping, Sequence

from single_flight import api

# pnpm and Yarn take any other word for a script's name.
_BUILT_IN = """
    add audit bin cache ci config create dedupe deploy env fetch global i import info init install
    install-test it licenses link list ln login ls npm outdated pack patch plugin prune publish
    rebuild remove rm set store un uninstall unlink up update upgrade version why workspaces
"""
_SHORTHANDS = {"t": "test", "test": "test", "start": "start", "stop": "stop", "restart": "restart"}
_SELECTORS = ("-w", "--workspace", "-F", "--filter", "-C", "--dir", "--cwd", "--prefix")


def script_run_by(manager: str, words: list[str]) -> str | None:
    """The script that a manager's arguments name, after the package if they select one."""
    rest = api.after_options(manager, words)
    packages = _selected(manager, words[: words.index("--")] if "--" in words else words)
    if manager == "yarn" and rest[:1] == ["workspace"]:
        packages, rest = rest[1:2], rest[2:]
    if rest[:1] in (["run"], ["run-script"]):
        script = next(iter(api.after_options(manager, rest[1:])), None)
    elif rest and manager in ("pnpm", "yarn") and rest[0] not in _BUILT_IN.split():
        script = _SHORTHANDS.get(rest[0], rest[0])
    else:
        script = _SHORTHANDS.get(rest[0]) if rest else None
    return script and ":".join([*packages, script])


def _selected(manager: str, words: list[str]) -> list[str]:
    found = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, _, value = word.partition("=")
        if option in _SELECTORS and (manager, option) != ("pnpm", "-w"):
            found.append(value or following)
    return found


def script_around(argv: Sequence[str], env: Mapping[str, str]) -> str | None:
    """The script that this command is the whole point of.

    Whatever a script starts inherits its variables, an agent's shell included.
    """
    name = env.get("npm_lifecycle_event") or env.get("NODE_RUN_SCRIPT_NAME")
    text = env.get("npm_lifecycle_script", "")
    if not text:  # Yarn 2 and later do not export it, nor does `node --run`.
        with (
            contextlib.suppress(OSError, ValueError, LookupError, TypeError),
            open(env.get("npm_package_json") or env["NODE_RUN_PACKAGE_JSON_PATH"], "rb") as file,
        ):
            text = str(json.load(file)["scripts"][name])
    return name if text.count("single-flight") == 1 and argv[0] in text else None
