"""The command: plan every change, show it, ask, and only then write."""

import argparse
import io
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from single_flight import api
from single_flight_init import config, hooks, instructions, make, node, python
from single_flight_init.plan import Plan

DECLINED = 1
_PROJECT_FILES = ("package.json", "tsconfig.json", "pyproject.toml", "noxfile.py", "tasks.py")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise api.UsageError(f"init: {message}; see single-flight init --help")


def main(words: list[str]) -> int:
    """Set up this project: tasks, guard rules and the agents' hooks."""
    parser = _parser()
    options = parser.parse_args(words)
    if options.help:
        print(parser.format_help(), end="")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # The diff holds any text that the files do.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    plan = _plan(options.agent)
    changed = plan.changed()
    for document in changed:
        print(document.diff(plan.root))
    for why, names_left in plan.left_alone.items():
        print(api.printable(f"Left alone, since {why}: {', '.join(names_left)}"), end="\n\n")
    for note in plan.notes:
        print(note, end="\n\n")
    names = ", ".join(document.path.relative_to(plan.root).as_posix() for document in changed)
    if not changed:
        _say("nothing to change")
    elif options.dry_run:
        _say(f"dry run; would write {names}")
    elif options.yes or _agreed():
        plan.write()
        _say(f"wrote {names}")
    else:
        _say("nothing written; to write without being asked, run single-flight init --yes")
        return DECLINED
    return 0


def _parser() -> _Parser:
    parser = _Parser(
        prog="single-flight init",
        description="Propose tasks, guard rules and agents' hooks, show the diff, and ask.",
        epilog="example: single-flight init --agent claude --agent codex",
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.add_argument("-y", "--yes", action="store_true", help="write without asking")
    parser.add_argument("--dry-run", action="store_true", help="show the diff and write nothing")
    parser.add_argument(
        "--agent",
        action="append",
        default=[],
        metavar="NAME",
        help=f"{', '.join(hooks.AGENTS)} (default: those that the project uses, else claude)",
    )
    return parser


def _plan(agents: list[str]) -> Plan:
    for name in agents:
        if name not in hooks.AGENTS:
            raise api.UsageError(f"init: unknown agent {name}; {api.suggest(name, hooks.AGENTS)}")
    here = Path.cwd()
    root = Path(api.find_root(str(here), str(here)))
    if root == Path.home().resolve():  # There, the agents' files are the settings of every project.
        raise api.UsageError(f"init: {root} is your home folder; run init in a project's own")
    inside = [folder for folder in (here, *here.parents) if folder.is_relative_to(root)]
    projects = (up for up in inside if any((up / name).is_file() for name in _PROJECT_FILES))
    plan = Plan(root, next(projects, root))
    python.locate_tool(plan)
    for step in (node.propose, make.propose, python.propose, config.record, instructions.record):
        step(plan)
    hooks.install(plan, agents or hooks.in_use(root))
    if not (shutil.which("single-flight") or (root / ".venv/bin/single-flight").exists()):
        plan.notes.append(
            "single-flight is not on PATH. Until it is, the hooks pass every command."
        )
    return plan


def _agreed() -> bool:
    print("single-flight: write these changes? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    return answer.strip().lower() in (b"y", b"yes")


def _say(text: str) -> None:
    print(f"single-flight: {api.printable(text)}", file=sys.stderr, flush=True)
