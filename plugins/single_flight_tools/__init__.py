"""What is known of the programs that have no plugin of their own: Python's, Unix's and others."""

lazy from single_flight import api

_CONDA = "-n --name -p --prefix --cwd"
_UV = (
    "--from -w --with --with-editable --with-requirements -p --python --extra --no-extra --group "
    "--no-group --only-group --package --project --directory --env-file --index --default-index "
    "-i --index-url --extra-index-url -f --find-links --cache-dir --config-file --color "
    "--resolution --prerelease --exclude-newer --link-mode -c --constraints --python-preference "
    "-P --upgrade-package --upgrade-group --reinstall-package --refresh-package --python-platform "
    "-C --config-setting --config-settings-package --index-strategy --keyring-provider "
    "--fork-strategy --prerelease-package --exclude-newer-package --no-sources-package "
    "--no-build-package --no-binary-package --no-build-isolation-package --no-editable-package "
    "-b --build-constraints --overrides --torch-backend --allow-insecure-host --tls-ca-store"
)
_RUNNERS = "conda coverage mamba micromamba pdm pipenv pipx pixi poetry rye"


def _python_module(words: list[str], operands: list[str]) -> list[str]:
    """What follows Python's `-m`, which may be glued to other options and to its value."""
    for at, option in enumerate(words[: len(words) - len(operands)]):
        letters = option[1:].lstrip("bBdEIOPqsSuv") if option.startswith("-") else ""
        if letters.startswith("c"):
            break
        if letters.startswith("m"):
            return [letters[1:], *words[at + 1 :]] if letters[1:] else words[at + 1 :]
    return []


def _without_hatch_environment(_: list[str], command: list[str]) -> list[str]:
    return command and [command[0].rpartition(":")[2], *command[1:]]


def _without_mise_tools(_: list[str], command: list[str]) -> list[str]:
    return command[command.index("--") + 1 :] if "--" in command and "@" in command[0] else command


def _unless_looked_up(words: list[str], command: list[str]) -> list[str]:
    return [] if {"-v", "-V", "-pv", "-pV"} & set(words[:2]) else command


def _unless_only_found(words: list[str], command: list[str]) -> list[str]:
    return [] if {"-f", "-find", "--find"} & set(words[: len(words) - len(command)]) else command


PYTHON: api.Tools = {
    "families": {"py": "python", "pypy*": "python", "python*": "python", "pip*": "pip"},
    "interpreters": "python* pypy*",
    "package_managers": "conda hatch mamba micromamba pdm pip pipenv pixi poetry rye uv",
    "launchers": {
        **dict.fromkeys(("conda", "mamba", "micromamba"), _CONDA),
        **dict.fromkeys(("uv", "uvx"), _UV),
        "coverage": "--rcfile --source --include --omit --data-file --context --concurrency",
        "hatch": "-e --env -p --project",
        "pdm": "-p --project --venv",
        "pipenv": "--python",
        "pipx": "--spec --python --pip-args --index-url",
        "pixi": "-e --environment --manifest-path",
        "poetry": "-C --directory -P --project",
        "python": "-W -X",
        "rye": "--pyproject",
    },
    "subcommands": {
        **dict.fromkeys(_RUNNERS.split(), ("run",)),
        "hatch": ("run", "env run"),
        "uv": ("run", "tool run"),
    },
    "take_a_version": "pipx uv uvx",
    "corrections": {"python": _python_module, "hatch": _without_hatch_environment},
    "endless": {
        **dict.fromkeys(("debugpy", "ipdb", "pdb", "ptw", "pudb", "watchfiles", "watchmedo"), "*"),
        "pytest": "--trace -f",
        **dict.fromkeys(("basedpyright", "pyright", "ruff"), "-w --watch"),
    },
    "writing": {"ruff": "--add-noqa --fix-only"},
    "environment_flags": {"tox": "-e", "nox": "", "hatch": ""},
    "option_variables": "PYTEST_ADDOPTS",
    "argument_variables": "PYTEST_ADDOPTS",
    "settings_files": "pyproject.toml pytest.ini pytest.toml setup.cfg tox.ini",
    "runs_settings": r"\b(tox|poe|hatch)\b",
    "asks_git": r"(?i)(?<![\w.-])tox(?![\w.-])",  # It drops the variable that turns the trace on.
    "code_asks_git": r"(import|from) (git|pygit2|dulwich)\b",
    "added_options": r"addopts\s*=\s*(?:\[[^]]*|.*(?:\n[ \t].*)*)",
    "reads_reports": r"\bcoverage[\"',\s]+(report|xml|html|json|lcov|combine|check-coverage)\b"
    r"|--cov-append|diff[-_]cover",
    "writes_reports": r"coverage\W+(run|combine)\b|--cov\b",
    "caches": {
        r"--(lf|last-failed|ff|failed-first)\b": ".pytest_cache/v/cache/lastfailed",
        r"--(sw|stepwise)\b": ".pytest_cache/v/cache/stepwise",
    },
}

OTHERS: api.Tools = {
    "families": {"gtime": "time", "gtimeout": "timeout"},
    "interpreters": "sh bash dash zsh ksh ruby* perl* php*",
    "package_managers": "bundle cargo composer dotnet gem go mix",
    "launchers": {
        **dict.fromkeys(("asdf", "builtin", "chrt", "command", "direnv"), ""),
        **dict.fromkeys(("chronic", "nohup", "rtk", "setsid", "taskset", "unbuffer"), ""),
        "arch": "-arch -d -e",
        "bundle": "--gemfile",
        "caffeinate": "-t -w",
        "doas": "-u -C",
        "dotenv": "-e -f --file -v",
        "env": "-u --unset -C --chdir -S --split-string",
        "exec": "-a",
        "flock": "-w --wait --timeout -E --conflict-exit-code -c --command",
        "ionice": "-c --class -n --classdata",
        "mise": "-C --cd -E --env",
        "nice": "-n --adjustment",
        "stdbuf": "-i -o -e",
        "sudo": "-u --user -g --group -D --chdir -p --prompt",
        "time": "-f --format -o --output",
        "timeout": "-k --kill-after -s --signal",
        "watch": "-n --interval",
        "xargs": "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s",
        "xcrun": "--sdk -sdk --toolchain -toolchain",
        "xvfb-run": "-n --server-num -s --server-args -f --auth-file -e --error-file",
    },
    "subcommands": {
        **dict.fromkeys(("asdf", "bundle", "direnv"), ("exec",)),
        "dotenv": ("run", ""),
        "mise": ("exec", "x"),
        "rtk": ("proxy", "err", "test", "summary", ""),
    },
    "take_an_operand": "chrt direnv flock taskset timeout",
    "take_assignments": "env sudo time",
    "corrections": {
        "mise": _without_mise_tools,
        "command": _unless_looked_up,
        "xcrun": _unless_only_found,
    },
    # `--watch` is not among them, as kubectl and gh use it to wait for the end of a deploy.
    "endless_flags": "--watchAll --watch-all --pdb --pudb --looponfail "
    "--inspect-brk --inspect-wait",
    "endless": {
        **dict.fromkeys(("entr", "watch", "watchexec"), "*"),
        "cargo": "watch",
    },
    "option_variables": "MAKEFLAGS",  # It holds the ARGS of `make test ARGS=--pdb`.
    "writing_flags": "--fix --write --in-place --autocorrect --bless --update-snapshot "
    "--update-snapshots --updateSnapshot --snapshot-update --inline-snapshot --force-regen",
    "writing": {"gofmt": "-w", "rubocop": "-a -A"},
    "asks_git": r"(?i)\.git/|(?<![\w.-])env -i(?![\w.-])"
    r"|(?<!\S)--(staged|changed|affected|since|only-?changed|changed-?since|new-from-rev)\b",
    "code_asks_git": r"\.git/(HEAD|refs|index)",
    "reads_reports": r"genhtml|tool\W+cover\b",
    "writes_reports": r"--coverage\b|-coverprofile",
}
