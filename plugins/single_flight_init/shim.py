"""Writes a package script so that it goes through the shim, and reads one back."""

import hashlib
import os
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path

from single_flight_init import kinds
from single_flight_init.kinds import Options
from single_flight_init.plan import Plan

FILE = "single-flight-run"
PLAIN = "plain:"  # Starts the name of a script that holds another's command.
# The SHA-256 of each shim that an earlier release wrote.
_OUTDATED = {
    "cdfa49da99ad6a08b0d883af6078056d55f3a1e0b44d255d792f685779857b37",
    "eff7e3c34f326f5f69694466faefa18012f2afed3ca7ec4b0aa69a219a70066c",
    "f69fd03e44ee8c520369e6b607fc2bf9dbb9344c868e74cff3a85b1b990867da",
}


def write(plan: Plan, folder: Path) -> None:
    shim = plan.open(folder / FILE)
    written = shim.text.replace("\r\n", "\n").encode()
    if not shim.exists or hashlib.sha256(written).hexdigest() in _OUTDATED:
        shim.splice(0, len(shim.text), resources.read_text("single_flight_init", FILE))


def start(home: Path, folder: Path, task: str, options: Options) -> str:
    """What goes before the command of a script in `folder`, if the shim is in `home`."""
    path = Path(os.path.relpath(home / FILE, folder)).as_posix()
    return " ".join(map(_quoted, ["node", path, f"--name={task}", *kinds.flags(options)]))


def ending(script: str) -> str:
    if re.search(r"[;&|<>()`$#\n]|^\s*(\w+=|!)", script):
        return f"--shell {_quoted(script)}"
    return f"-- {script.strip()}"


def unwrapped(script: str, scripts: Mapping[str, str]) -> list[list[str]]:
    """The commands of a script as they were before it was wrapped."""
    commands = []
    for argv in kinds.commands_in(script):
        through_shim = argv[0] == "node" and "".join(argv[1:2]).endswith(FILE)
        ends = [at for at, word in enumerate(argv[:-1]) if word in ("--", "--shell", "--script")]
        if not (ends and (through_shim or argv[:2] == ["single-flight", "run"])):
            commands.append(argv)
            continue
        mark, *rest = argv[ends[0] :]
        text = scripts.get(rest[0], "") if mark == "--script" else rest[0]
        commands += [rest] if mark == "--" else kinds.commands_in(text)
    return commands


def _quoted(word: str) -> str:
    """Double quotes are the only ones that both sh and cmd.exe know."""
    if re.fullmatch(r"[\w:./=@-]+", word):
        return word
    return '"' + re.sub(r'[\\"$`]', r"\\\g<0>", word) + '"'
