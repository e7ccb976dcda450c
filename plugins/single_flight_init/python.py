"""Proposals for a Python project: its installs, checkers, migrations and workspace packages."""

import os
import re
import shutil
import sys

from single_flight_init import kinds, python_hosts, python_runners, tox
from single_flight_init.plan import Plan
from single_flight_init.python_project import PythonProject, table

# The first verb of each is the install. The others change the dependencies too.
_VERBS = {
    "uv": ("sync", "add", "remove", "lock", "pip install", "pip sync", "pip uninstall"),
    "poetry": ("install", "sync", "add", "remove", "update"),
    "pdm": ("install", "sync", "add", "remove", "update"),
}
# Each checker's task, and the files that show that a project uses it.
_CHECKERS = {
    "mypy": ("typecheck", "mypy.ini .mypy.ini"),
    "pyright": ("typecheck", "pyrightconfig.json"),
    "basedpyright": ("typecheck", ""),
    "pytest": ("test", "pytest.ini pytest.toml conftest.py tests/conftest.py"),
}
_NOT_INSTALLED = "it has settings, but the project does not install it"


def locate_tool(plan: Plan) -> None:
    """As a dependency it is in the project's virtualenv, which agents' shells do not activate."""
    project = PythonProject(plan, plan.folder)
    if project.manager and (command := project.command("single-flight")):
        plan.tool = " ".join(command)


def propose(plan: Plan) -> None:
    project = PythonProject(plan, plan.folder)
    python_runners.propose(project)
    python_hosts.propose(project)
    _propose_checkers(project)
    _propose_migrations(project)
    _propose_formatters(project)
    for member in project.members:
        _propose_package(project, member)
    tox.propose(project)
    _propose_install(project)


def _propose_checkers(project: PythonProject) -> None:
    plan = project.plan
    for program, (name, files) in _CHECKERS.items():
        command = project.command(program)
        configured = program in project.tools or project.has(*files.split())
        # The project's own command for it may set variables or pass arguments, so that one wins.
        if program in plan.rules or not (configured or project.requires(program)):
            continue
        job = project.judge(name, [[program]])
        plan.guard([program], job.options)
        if not command:
            plan.leave(program, _NOT_INSTALLED)
        elif program == "pytest" and {"test", "tests"} & {*plan.tasks}:
            continue
        elif {"--group", "--extra"} & {*command} and program in tox.settings_text(project):
            plan.leave(program, "only tox installs and runs it")
        elif not project.members or project.has(*_operands(project, program), "src", "tests"):
            name = program if name in plan.tasks else name
            project.add_task(name, [*command, *_operands(project, program)], job.options)


def _operands(project: PythonProject, program: str) -> list[str]:
    """mypy must be told what to check, and often fails on all of a project's files at once."""
    if program != "mypy" or {"files", "packages", "modules"} & {*table(project.tools, "mypy")}:
        return []
    settings = "".join(map(project.read, ("mypy.ini", ".mypy.ini", "setup.cfg")))
    if re.search(r"(?m)^\[mypy\]\s*(^[^[\n].*\s*)*?^(files|packages|modules)\b", settings):
        return []
    folders = ("src", project.name.replace("-", "_"))
    return [next((folder for folder in folders if folder and project.has(folder)), ".")]


def _propose_package(root: PythonProject, member: PythonProject) -> None:
    """A package's checks run in its folder, with its own settings."""
    folder = member.folder.relative_to(root.folder).as_posix()
    for program, (name, files) in _CHECKERS.items():
        if program == "pytest":
            used = member.has("tests", "test", *files.split()) or program in member.tools
        else:
            used = program in member.tools or member.has(*files.split())
        if member.requires(program):
            command = ["uv", "run", "--directory", folder, *member.command(program)[2:]]
        elif root.requires(program) and root.command(program)[2:] == [program]:
            command = ["uv", "run", "--directory", folder, "--all-packages", program]
        else:
            continue
        if used:
            options = member.judge(name, [[program]]).options
            root.plan.guard([program], root.judge(name, [[program]]).options)
            if "reuse" in options and not _can_learn_reads():
                # The packages that it depends on count whatever `inputs` says.
                shared = ("conftest.py", "pytest.ini", "pytest.toml", "tox.ini", "mypy.ini")
                options = options | {"inputs": [folder, *filter(root.has, shared)]}
            command += _operands(member, program)
            root.add_task(f"{member.name}:{name}", command, options)


def _can_learn_reads() -> bool:
    return sys.platform == "linux" and os.environ.get("SINGLE_FLIGHT_LEARN") != "0"


def _propose_migrations(project: PythonProject) -> None:
    plan = project.plan
    migration = kinds.classify("migrate", [["alembic", "upgrade"]]).options
    found = [project.folder / "manage.py", *sorted(project.folder.glob("*/manage.py"))]
    scripts = (path.relative_to(project.folder).as_posix() for path in found)
    if script := next((name for name in scripts if "django" in project.read(name)), ""):
        manage = [*(project.command("python") or [*project.runner, "python"]), script]
        test = project.judge("test", [["manage.py", "test"]]).options
        plan.guard(["manage.py migrate"], migration)
        plan.guard(["manage.py test"], test)
        plan.add_task("migrate", [*manage, "migrate"], migration)
        # Django looks for tests in the current folder, and a task runs in the config's.
        if script == "manage.py" and "pytest" not in plan.rules and "test" not in plan.tasks:
            project.add_task("test", [*manage, "test"], test)
    if project.has("alembic.ini") or "alembic" in project.tools:
        plan.guard(["alembic upgrade"], migration)
        plan.guard(["alembic downgrade"], {**migration, "join": False})
        if command := project.command("alembic"):
            plan.add_task("migrate", [*command, "upgrade", "head"], migration)
        else:
            plan.leave("alembic", _NOT_INSTALLED)


def _propose_formatters(project: PythonProject) -> None:
    """Direct calls of ruff get no rule, as it ends before a shared call would begin."""
    plan = project.plan
    if project.requires("ruff"):
        for name, verb in (
            ("lint", "check"),
            ("fmt" if "fmt" in plan.tasks else "format", "format"),
        ):
            options = project.judge(name, [["ruff", verb]]).options
            if name not in plan.tasks:
                project.add_task(name, [*project.command("ruff"), verb], options)
    elif "ruff" in project.tools or project.has("ruff.toml", ".ruff.toml"):
        plan.leave("ruff", _NOT_INSTALLED)
    if project.has(".pre-commit-config.yaml"):  # Its hooks may rewrite files, so it has no reuse.
        program = "prek" if project.requires("prek") else "pre-commit"
        plan.guard([f"{program} run"], {})
        if project.manager == "uv" or project.command(program) or shutil.which(program):
            plan.add_task(program, [*project.launcher(program), "run", "--all-files"], {})


def _propose_install(project: PythonProject) -> None:
    if verbs := _VERBS.get(project.manager):
        command, options = [project.manager, verbs[0]], kinds.install(project.manager).options
        if project.manager == "uv":  # A bare sync removes the extras and groups that it finds.
            command += ["--inexact", *["--all-packages"] * bool(project.members)]
        project.plan.add_task("install", command, options)
        project.plan.guard([f"{project.manager} {verb}" for verb in verbs], options)
