"""Tells what kind of job a task does, and so which options are safe for it.

`reuse` skips a task, so it goes only to one whose every command is known to have no effect.
"""

import re
import shlex
from enum import Enum
from typing import NamedTuple

from single_flight import api

type Options = dict[str, bool | int | str | list[str]]

DEPENDENCIES = "worktree:deps"
READS_DEPENDENCIES = f"{DEPENDENCIES}:shared"
DATABASE = "repo:db"
UNKNOWN = "$unknown"  # A word that only running the task would tell.
COMPILERS = ("tsc", "tsgo", "vue-tsc")
MANAGERS = ("bun", "npm", "pnpm", "yarn")


class Kind(Enum):
    CHECK = "has no effect but its verdict and output"
    INSTALL = "changes the dependencies"
    MIGRATION = "changes a database"
    IDEMPOTENT = "has effects, and equal calls may share one flight"
    SERVER = "runs until it is stopped"
    OTHER = "is left as it is"


class Job(NamedTuple):
    kind: Kind
    options: Options
    programs: list[str]  # The heavy programs in it, for guard rules.
    why: str = ""  # The reason to leave it alone, as in "it watches".


_HEAVY = "basedpyright eslint jest mocha mypy pylint pyright pytest svelte-check tsc tsgo vitest"
_HEAVY += " vue-tsc"
# Each checker, and the words of which it needs one in order to change nothing.
_CHECKERS = {
    **dict.fromkeys(f"{_HEAVY} flake8 oxlint pyrefly stylelint ty unittest".split(), ""),
    **dict.fromkeys(COMPILERS, "--noEmit"),
    **dict.fromkeys(("ava", "knip", "standard", "tsd", "uvu", "xo"), ""),
    "biome": "check ci lint",
    "black": "--check",
    "isort": "--check --check-only",
    "node": "--test",
    "oxfmt": "--check",
    "prettier": "--check -c --list-different -l",
    "ruff": "check --check",
    "vitest": "run --run",
}
_WRITES = re.compile(
    r"--(fix|write|apply|unsafe|add-noqa|install-types|.*update|.*snapshot|.*report|cov|junit|out"
    r"|html|build|.*migrat|create-db).*|-[ubo]|>.*"
)
# These look like flags that write, and only choose what is printed or when to stop.
_PRINTS = re.compile(
    r" --reporters?[ =](spec|dot|min|list|tap|progress|default|verbose|basic|github-actions)(?!\S)"
    r"| --report-unused-\S+"
)
_HARMLESS_LETTERS = {"jest": "-b", "mocha": "-b -u"}
_NOT_KNOWN = "init cannot tell what it does"
_INSTALLERS = (*MANAGERS, "pdm", "pip", "pipenv", "poetry", "uv")
_NAMES = {
    Kind.OTHER: "deploy publish release seed reset clean new create generate make rollback down "
    "downgrade revert undo revision",
    Kind.SERVER: "dev serve server start watch preview storybook ui debug open",
    Kind.MIGRATION: "migrate migration migrations",
    Kind.INSTALL: "install deps bootstrap setup sync",
    Kind.IDEMPOTENT: "format formatter fmt fix prettier black isort build compile docs e2e "
    "integration cov coverage",
    Kind.CHECK: "check checks lint test tests type types typecheck typing",
}


def commands_in(script: str) -> list[list[str]]:
    """The simple commands of a line of shell. Redirections stay in as words."""
    lexer = shlex.shlex(script.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";&|()"):
                commands.append([])
            elif commands[-1] or not re.match(r"\w+=", word):
                commands[-1].append(word)
    except ValueError:
        return [[UNKNOWN]]
    return [command for command in commands if command]


def classify(name: str, commands: list[list[str]]) -> Job:
    """Judge a task by its name and by its commands, and believe the more careful answer."""
    inner = [_innermost(argv) for argv in commands if argv[0] not in ("echo", "printf")]
    if any(word.startswith(">") for argv in commands for word in argv):
        inner.append([UNKNOWN])
    words = set(re.split(r"[^a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    named = next((kind for kind, names in _NAMES.items() if words & {*names.split()}), None)
    programs = [argv[0] for argv in inner if argv[0] in _HEAVY.split()]
    if named is Kind.OTHER:
        return left_alone("each call may be meant to have its own effect")
    if not inner:
        return left_alone("it does no work of its own")
    if named is Kind.SERVER or any(map(_watches, inner)):
        port = re.search(r" (?:--port[ =]|-p )([1-5]?\d{3,4})(?!\S)", " ".join(inner[-1]))
        if port and int(port[1]):
            return Job(Kind.SERVER, {"port": int(port[1])}, [])
        return left_alone("it seems to watch or serve, and names no port")
    if named is Kind.MIGRATION or any(map(_migrates, inner)):
        return Job(Kind.MIGRATION, {"lock": [DATABASE]}, [])
    if installers := [argv[0] for argv in inner if _installs(argv)]:
        # Holding the install's lock through a whole test run would stall every other check.
        if named is Kind.INSTALL or len(installers) == len(inner):
            return install(installers[0])
        return Job(Kind.IDEMPOTENT, {}, programs) if named else left_alone(_NOT_KNOWN)
    if named in (Kind.CHECK, None) and all(map(_checks, inner)):
        return check(programs)
    if named in (Kind.CHECK, Kind.IDEMPOTENT) or programs:
        return Job(Kind.IDEMPOTENT, {}, programs)
    return left_alone(_NOT_KNOWN)


def left_alone(why: str) -> Job:
    return Job(Kind.OTHER, {}, [], why)


def check(programs: list[str]) -> Job:
    return Job(Kind.CHECK, {"reuse": True, "lock": [READS_DEPENDENCIES]}, programs)


def install(installer: str) -> Job:
    store = ["pnpm-store"] if installer == "pnpm" else []
    return Job(Kind.INSTALL, {"lock": [*store, DEPENDENCIES]}, [])


def flags(options: Options) -> list[str]:
    return [
        f"--{'' if value else 'no-'}{name}" if isinstance(value, bool) else f"--{name}={value}"
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
    ]


def _innermost(argv: list[str]) -> list[str]:
    # Coverage writes its data, whatever it runs.
    inner = argv if "coverage" in argv else api.innermost(argv)
    return [api.program_family(inner[0]), *inner[1:]]


def _checks(argv: list[str]) -> bool:
    needed = _CHECKERS.get(argv[0])
    words = {*_PRINTS.sub("", " ".join(argv)).split()}
    words -= {*_HARMLESS_LETTERS.get(argv[0], "").split()}
    if needed is None or any(_WRITES.fullmatch(word) or "$" in word for word in words):
        return False
    return not needed or bool({*needed.split()} & {*argv})


def _watches(argv: list[str]) -> bool:
    short = argv[0] in (*COMPILERS, "ava", "mocha", "vitest") and {"-w", "watch", "dev"} & {*argv}
    # On a terminal these watch unasked, and an agent's call would wait behind a person's.
    unasked = argv[0] == "vitest" or argv[:2] in (["react-scripts", "test"], ["ng", "test"])
    once = {"run", "--run", "--watch=false", "--watchAll=false", "--no-watch"} & {*argv}
    asked = re.search(r" --watch(All|-all)?(=true)?(?!\S| false)", " ".join(argv))
    window = "--ui" in argv and argv[0] != "mocha"  # To mocha it is the style of the tests.
    return bool(short or (unasked and not once) or asked or window)


def _migrates(argv: list[str]) -> bool:
    applies = {"migrate", "db:migrate", "migrate:latest", "migration:run"} & {*argv}
    return bool(applies) or argv[:2] == ["alembic", "upgrade"]


def _installs(argv: list[str]) -> bool:
    verbs = {"install", "i", "ci", "sync"} & {*argv[1:3]}
    return argv == ["yarn"] or (argv[0] in _INSTALLERS and bool(verbs) and "run" not in argv[1:2])
