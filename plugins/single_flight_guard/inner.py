"""The ways in which one command holds another."""

import json
import os
import re

from single_flight import api
from single_flight_guard.words import UNKNOWN

PACKAGE_MANAGERS = ("bun", "npm", "pnpm", "yarn")
_SHELLS = ("ash", "bash", "dash", "fish", "ksh", "sh", "zsh")
_SCRIPT_OPTIONS = {
    "env": ("-S", "--split-string"),
    "flock": ("-c", "--command"),
    "npm": ("-c", "--call"),
    "npx": ("-c", "--call"),
    "pnpm": ("-c", "--shell-mode"),
    "script": ("-c", "-qc", "-qec", "--command"),
    "su": ("-c", "--command"),
}
_WINDOWS_SHELLS = {"cmd": ("/c", "//c"), "powershell": ("-c", "-command")}


def layers(argv: list[str], folder: str) -> list[list[str]]:
    """The command as written, and then each command that it starts in turn."""
    found = [argv]
    while argv := api.launched(argv) or _package_program(argv, folder) or _interpreted(argv):
        found.append(argv)
    return found


def script(argv: list[str], given: str) -> str:
    """The shell script that a command runs, with `given` on its standard input."""
    program, words = api.program_name(argv[0]), argv[1:]
    if program in _SHELLS:
        text = _shell_script(words, given)
    elif program in ("eval", "watch"):
        text = " ".join(api.after_options(program, words))
    elif options := _WINDOWS_SHELLS.get(program.replace("pwsh", "powershell")):
        starts = [at + 1 for at, word in enumerate(words) if word.lower() in options]
        text = " ".join(words[starts[0] :]) if starts else ""
    else:
        own = words[: len(words) - len(api.launched(argv))]
        starts = [at + 1 for at, word in enumerate(own) if word in _SCRIPT_OPTIONS.get(program, ())]
        text = "".join(words[starts[0] : starts[0] + 1]) if starts else ""
    return text.replace(UNKNOWN, "${_unknown}")


def found_commands(argv: list[str]) -> list[list[str]]:
    """What `find` runs on the files that it finds."""
    if api.program_name(argv[0]) != "find":
        return []
    found = []
    for at, word in enumerate(argv):
        if word in ("-exec", "-execdir", "-ok"):
            ends = [end for end in range(at, len(argv)) if argv[end] in (";", "+")]
            found += [argv[at + 1 : end] for end in ends[:1] if end > at + 1]
    return found


def shared_command(argv: list[str]) -> list[str]:
    """The command that `single-flight run` is given."""
    ours = api.program_name(argv[0]).replace("_", "-") == "single-flight"
    return argv[argv.index("--") + 1 :] if ours and argv[1:2] == ["run"] and "--" in argv else []


def _shell_script(words: list[str], given: str) -> str:
    letters, at = "", 0
    while at < len(words) and words[at].startswith(("-", "+")):
        short = "" if words[at].startswith("--") else words[at][1:]
        letters += short
        at += 2 if short.endswith(("o", "O")) else 1
    if "n" in letters:  # It only checks the syntax.
        return ""
    if "c" in letters:
        return "".join(words[at : at + 1])
    return given if "s" in letters or not words[at:] else ""


def _package_program(argv: list[str], folder: str) -> list[str]:
    """`yarn tsc` runs the installed program, unless the package has a script of that name."""
    manager = api.program_name(argv[0])
    if manager not in ("bun", "pnpm", "yarn"):
        return []
    rest = api.after_options(manager, argv[1:])
    if rest[:1] == ["workspace"] or rest[:2] == ["workspaces", "foreach"]:
        return [manager, *rest[2:]]
    if rest[:1] == ["run"]:
        rest = api.after_options(manager, rest[1:])
    return rest if rest and rest[0] not in package_scripts(folder) else []


def package_scripts(folder: str) -> dict[str, object]:
    while not os.path.isfile(f"{folder}/package.json") and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    try:
        with open(f"{folder}/package.json", "rb") as file:
            return dict(json.load(file)["scripts"])
    except OSError, ValueError, LookupError, TypeError:
        return {}


def _interpreted(argv: list[str]) -> list[str]:
    """The file that an interpreter runs: `node node_modules/typescript/lib/tsc.js` is `tsc`."""
    program = api.program_family(argv[0])
    rest = api.after_options(program, argv[1:])
    options = argv[1 : len(argv) - len(rest)]
    runs_no_file = any(re.fullmatch(r"-[a-z]*[cn]|-p|--(check|eval|print)", o) for o in options)
    if program not in ("node", "python", *_SHELLS) or not rest or runs_no_file:
        return []
    return [re.sub(r"(node_modules.*)\.[cm]?js$", r"\1", rest[0]), *rest[1:]]
