"""A task and a rule for each environment of tox."""

import configparser
import re
from collections.abc import Container, Iterator

from single_flight_init import config, kinds
from single_flight_init.kinds import UNKNOWN, Kind, Options
from single_flight_init.python_project import PythonProject, items, table
from single_flight_init.python_runners import guard_programs

type Environments = dict[str, list[list[str]]]

_COMMAND_KEYS = ("commands_pre", "commands", "commands_post")
_LOCK = "worktree:tox"


def propose(project: PythonProject) -> None:
    plan, environments = project.plan, _environments(project)
    unknown = kinds.classify("", [[UNKNOWN]])
    all_shared = bool(environments)
    for environment, commands in environments.items():
        job = project.judge(environment, commands or [[UNKNOWN]])
        if job.kind is Kind.OTHER and (plain := project.judge("", commands)).kind is Kind.CHECK:
            job = plain  # In a name such as `py314-dev`, the word only chooses dependencies.
        # Whatever an environment does, two callers at once would wreck its virtualenv.
        if job.kind in (Kind.OTHER, Kind.SERVER) and job != unknown:
            plan.leave(f"tox -e {environment}", job.why or "it runs until it is stopped")
            all_shared = False
            continue
        guard_programs(project, job)
        locks = [lock for lock in items(job.options.get("lock")) if kinds.DEPENDENCIES not in lock]
        options: Options = job.options | {"lock": [*locks, f"{_LOCK}:shared"]}
        name = project.add_task(f"tox-{environment}", [*_tox(project), "-e", environment], options)
        options.pop("outputs", None)  # Other arguments may send them elsewhere.
        plan.guard([f"tox -e {environment}"], {"name": name, **options})
    if all_shared:  # Any other call may use any of the virtualenvs.
        plan.guard(["tox"], {"lock": [_LOCK]})


def settings_text(project: PythonProject) -> str:
    return project.read("tox.ini") + project.read("tox.toml") + str(project.tools.get("tox", ""))


def _tox(project: PythonProject) -> list[str]:
    command = project.launcher("tox")
    needs_plugin = command[0] == "uvx" and "uv-venv" in settings_text(project)
    return ["uvx", "--with", "tox-uv", "tox"] if needs_plugin else command


def _environments(project: PythonProject) -> Environments:
    """tox takes its settings from the first of these that has them."""
    settings = table(project.tools, "tox")
    if project.has("tox.ini"):
        return _from_ini(project, "tox.ini", project.read("tox.ini"))
    if "[tox:tox]" in project.read("setup.cfg"):
        return _from_ini(project, "setup.cfg", project.read("setup.cfg"))
    if "legacy_tox_ini" in settings:
        return _from_ini(project, "pyproject.toml", str(settings["legacy_tox_ini"]))
    return _from_toml(settings or config.parse(project.plan.open(project.folder / "tox.toml")))


def _from_ini(project: PythonProject, file: str, text: str) -> Environments:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        project.plan.leave(f"tox in {file}", "its settings do not parse")
        return {}
    sections = {name: dict(parser[name]) for name in parser.sections()}
    core, base = sections.get("tox") or sections.get("tox:tox", {}), sections.get("testenv", {})
    found = dict.fromkeys(_names(core.get("env_list") or core.get("envlist", "")), base)
    for name, section in sections.items():
        if name.startswith("testenv:"):
            inherited = {"commands": UNKNOWN} if "base" in section else base
            found |= dict.fromkeys(_names(name.removeprefix("testenv:")), inherited | section)
    return {name: _ini_commands(section) for name, section in found.items()}


def _ini_commands(section: dict[str, str]) -> list[list[str]]:
    script = "\n".join(section.get(key, "") for key in _COMMAND_KEYS).replace("\\\n", " ")
    # A line that is only for some environments counts for all, which can only take reuse away.
    script = re.sub(r"(?m)^([\w.,!{}-]+: +)?[-!]? *", "", script)
    return _located(kinds.commands_in(_substituted(script)), section)


def _from_toml(settings: dict[str, object]) -> Environments:
    listed = [name for name in items(settings.get("env_list")) if isinstance(name, str)]
    found = {}
    for name in _names(",".join([*listed, *table(settings, "env")])):
        own = table(settings, "env", name)
        section = (
            {"commands": UNKNOWN} if "base" in own else table(settings, "env_run_base")
        ) | own
        lines = (line for key in _COMMAND_KEYS for line in items(section.get(key)))
        commands = [[word for part in items(line) for word in _words(part)] for line in lines]
        found[name] = _located([command for command in commands if command], section)
    return found


def _words(part: object) -> list[str]:
    if table(part).get("replace") == "posargs":
        return [word for default in items(table(part).get("default")) for word in _words(default)]
    return [_substituted(part) if isinstance(part, str) else UNKNOWN]


def _located(commands: list[list[str]], section: Container[str]) -> list[list[str]]:
    """In another folder, a build's paths do not say where it writes."""
    moved = "change_dir" in section or "changedir" in section
    return [[*argv, "."] for argv in commands] if moved else commands


def _substituted(text: str) -> str:
    text = re.sub(r"\{env_?python\}", "python", text)
    text = re.sub(r"\{(tox_?root|toxinidir)\}/?", "./", text)
    text = re.sub(r"\{(env_?tmp_?dir|env_?dir|work_?dir|toxworkdir)\}", ".tox", text)
    text = re.sub(r"\{(?:posargs|tty):?([^{}]*)\}", r"\1", text)
    return re.sub(r"\{[^{}]*\}", UNKNOWN, text)


def _names(text: str) -> list[str]:
    """The names in a list such as `py3{12,13}, lint`. A leading dot marks one of tox's own."""
    patterns = re.findall(r"(?:\{[^}]*\}|[^\s,{])+", re.sub("#.*", "", text))
    names = (name for pattern in patterns for name in _expand(pattern))
    return [*dict.fromkeys(name for name in names if re.fullmatch(r"\w[\w.-]*", name))]


def _expand(pattern: str) -> Iterator[str]:
    if not (braces := re.search(r"\{([^}]*)\}", pattern)):
        yield pattern
        return
    for choice in map(str.strip, braces[1].split(",")):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice)
        for each in range(int(span[1]), int(span[2]) + 1) if span else [choice]:
            yield from _expand(f"{pattern[: braces.start()]}{each}{pattern[braces.end() :]}")
