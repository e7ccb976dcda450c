"""Sees through the programs that only start another: `npx tsc -b` runs `tsc -b`."""

import os

_NPX = "-p --package -c --call -w --workspace --prefix --cache --registry --loglevel"
_UV = (
    "--from -w --with --with-editable --with-requirements -p --python --extra --no-extra --group "
    "--no-group --only-group --package --project --directory --env-file --index --default-index "
    "-i --index-url --extra-index-url -f --find-links --cache-dir --config-file --color "
    "--resolution --prerelease --exclude-newer --link-mode -c --constraints --python-preference"
)
_CONDA = "-n --name -p --prefix --cwd"

# For each program, its options that take a value: the word after one of these is no command.
_VALUED = {
    "asdf": "",
    "builtin": "",
    "bun": "--cwd -F --filter -p --package",
    "bundle": "--gemfile",
    "bunx": "-p --package",
    "caffeinate": "-t -w",
    "chrt": "",
    "command": "",
    "conda": _CONDA,
    "corepack": "",
    "coverage": "--rcfile --source --include --omit --data-file --context --concurrency",
    "cross-env": "",
    "direnv": "",
    "doas": "-u -C",
    "dotenv": "-e -f --file -v",
    "env": "-u --unset -C --chdir -S --split-string",
    "exec": "-a",
    "flock": "-w --wait --timeout -E --conflict-exit-code -c --command",
    "fnm": "--using",
    "hatch": "-e --env -p --project",
    "ionice": "-c --class -n --classdata",
    "mamba": _CONDA,
    "micromamba": _CONDA,
    "mise": "-C --cd -E --env",
    "nice": "-n --adjustment",
    "nohup": "",
    "npm": _NPX,
    "npx": _NPX,
    "pdm": "-p --project --venv",
    "pipenv": "--python",
    "pipx": "--spec --python --pip-args --index-url",
    "pixi": "-e --environment --manifest-path",
    "pnpm": "-C --dir -F --filter --package --reporter --workspace-concurrency --loglevel",
    "pnpx": "--package",
    "poetry": "-C --directory -P --project",
    "python": "-W -X",
    "rye": "--pyproject",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u --user -g --group -D --chdir -p --prompt",
    "taskset": "",
    "time": "-f --format -o --output",
    "timeout": "-k --kill-after -s --signal",
    "uv": _UV,
    "uvx": _UV,
    "volta": "--node --npm --pnpm --yarn --env",
    "watch": "-n --interval",
    "xargs": "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s",
    "xvfb-run": "-n --server-num -s --server-args -f --auth-file -e --error-file",
    "yarn": "--cwd -p --package",
}
_RUNNERS = "conda coverage mamba micromamba pdm pipenv pipx pixi poetry rye volta"
# The programs above that launch only after one of these subcommands.
_SUBCOMMANDS: dict[str, tuple[str, ...]] = {
    "bun": ("x",),
    "dotenv": ("run", ""),
    "hatch": ("run", "env run"),
    "mise": ("exec", "x"),
    "npm": ("exec", "x"),
    "pnpm": ("exec", "dlx", "recursive exec"),
    "uv": ("run", "tool run"),
    "yarn": ("exec", "dlx"),
    **dict.fromkeys(("asdf", "bundle", "direnv", "fnm"), ("exec",)),
    **dict.fromkeys(_RUNNERS.split(), ("run",)),
}
_TAKE_AN_OPERAND = ("chrt", "direnv", "flock", "taskset", "timeout")
_TAKE_ASSIGNMENTS = ("cross-env", "env", "sudo", "time")
_TAKE_A_VERSION = ("bun", "bunx", "corepack", "npm", "npx", "pipx", "pnpm", "pnpx", "uv", "uvx")
_ALIASES = {"gtime": "time", "gtimeout": "timeout", "py": "python", "pypy": "python"}
_SHORT_NAMES = {"pn": "pnpm", "pnx": "pnpx"}


def program_name(word: str) -> str:
    """A program as people call it: no folder, and no Windows suffix."""
    name = word.replace("\\", "/").rpartition("/")[2]
    stem, suffix = os.path.splitext(name)
    name = stem if suffix.lower() in (".exe", ".cmd", ".bat") else name
    return _SHORT_NAMES.get(name, name)


def program_family(word: str) -> str:
    """The one name for all spellings of a program: `.venv/bin/python3.12` is `python`."""
    name = program_name(word)
    if (bare := name.rstrip("0123456789.")) in ("pip", "pypy", "python"):
        name = bare
    return _ALIASES.get(name, name)


def after_options(program: str, words: list[str]) -> list[str]:
    """The words from the first that is neither an option of `program` nor an option's value."""
    valued = _VALUED.get(program, "").split()
    at = 0
    while at < len(words) and words[at].startswith("-"):
        if words[at] == "--":
            return words[at + 1 :]
        at += 2 if words[at] in valued else 1
    return words[at:]


def launched(argv: list[str]) -> list[str]:
    """The command that `argv` starts if it is a launcher, and otherwise nothing."""
    program, words = program_family(argv[0]), argv[1:]
    if program == "python":
        return _module(words)
    looks_up = program == "command" and {"-v", "-V", "-pv", "-pV"} & set(words[:2])
    if program not in _VALUED or looks_up:
        return []
    rest = after_options(program, _after_subcommand(program, words))
    if program in _TAKE_AN_OPERAND:
        rest = after_options(program, rest[1:])
    if program == "mise" and "--" in rest and "@" in rest[0]:  # The tools to install come first.
        rest = rest[rest.index("--") + 1 :]
    if program == "hatch" and rest:  # It takes ENVIRONMENT:COMMAND.
        rest = [rest[0].rpartition(":")[2], *rest[1:]]
    while program in _TAKE_ASSIGNMENTS and rest and "=" in rest[0]:
        rest = rest[1:]
    if program in _TAKE_A_VERSION and rest and "/" not in rest[0]:
        rest = [rest[0].partition("@")[0].partition("==")[0], *rest[1:]]
    return rest


def innermost(argv: list[str]) -> list[str]:
    """The command that is left once every launcher is taken off."""
    while inner := launched(argv):
        argv = inner
    return argv


def _after_subcommand(program: str, words: list[str]) -> list[str]:
    rest = after_options(program, words)
    for subcommand in map(str.split, _SUBCOMMANDS.get(program, ("",))):
        if rest[: len(subcommand)] == subcommand:
            return rest[len(subcommand) :] if subcommand else words
    return []


def _module(words: list[str]) -> list[str]:
    """What follows Python's `-m`, which may be glued to other options and to its value."""
    options = words[: len(words) - len(after_options("python", words))]
    for at, option in enumerate(options):
        letters = option[1:].lstrip("bBdEIOPqsSuv") if option.startswith("-") else ""
        if letters.startswith("c"):
            break
        if letters.startswith("m"):
            return [letters[1:], *words[at + 1 :]] if letters[1:] else words[at + 1 :]
    return []
