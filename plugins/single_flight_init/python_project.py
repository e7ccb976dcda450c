"""What a Python project installs, and so how its tools are started and what they may touch."""

import re
import shlex
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from single_flight import api
from single_flight_init import builds, config, kinds
from single_flight_init.kinds import Job, Kind, Options
from single_flight_init.plan import Plan

_DATABASE_PACKAGES = re.compile(
    r"psycopg.*|asyncpg|aiomysql|mysqlclient|pymysql|oracledb|pymongo|dj-database-url"
    r"|pytest-(postgresql|mysql)"
)
_DATABASE_SETTINGS = re.compile(
    rb"(?m)^[^#\n]*(backends\.(postg|mysql|oracle)|DATABASE_URL|\.db(_url)?\()"
)


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under these keys. Anything else there is its own tool's to refuse."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def package_of(requirement: object) -> str:
    name = re.match(r"\s*([\w.-]+)", requirement) if isinstance(requirement, str) else None
    return re.sub(r"[-_.]+", "-", name[1]).lower() if name else ""


class PythonProject:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self.pyproject = config.parse(plan.open(folder / "pyproject.toml"))
        self.tools = table(self.pyproject, "tool")

    def has(self, *names: str) -> bool:
        return any((self.folder / name).exists() for name in names)

    def read(self, name: str) -> str:
        """The text of a file that is only searched, and so may be in any encoding."""
        return _text(self.folder / name)

    def requires(self, package: str) -> bool:
        return any(package_of(line) == package for _, line in self.requirements)

    @cached_property
    def manager(self) -> str:
        if self.has("uv.lock") or "workspace" in table(self.tools, "uv") or self._is_member():
            return "uv"
        return next((name for name in ("poetry", "pdm") if self.has(f"{name}.lock")), "")

    @property
    def runner(self) -> list[str]:
        return [self.manager, "run"] if self.manager else []

    @cached_property
    def members(self) -> list[PythonProject]:
        """The other packages of the uv workspace whose root this is."""
        workspace = table(self.tools, "uv", "workspace")
        listed, excluded = (
            {path for glob in items(workspace.get(key)) for path in self._expand(str(glob))}
            for key in ("members", "exclude")
        )
        folders = sorted(listed - excluded - {self.folder})
        found = (PythonProject(self.plan, folder) for folder in folders if folder.is_dir())
        return [member for member in found if member.name]

    @property
    def name(self) -> str:
        return package_of(table(self.pyproject, "project").get("name"))

    def command(self, program: str, package: str = "") -> list[str]:
        """What starts a program in the project's environment, or nothing if it is not there."""
        package = package or program
        ways = [flags for flags, line in self.requirements if package_of(line) == package]
        if ways and self.manager:
            return [*self.runner, *(min(ways, key=len) if self.manager == "uv" else []), program]
        for path in (f"{venv}/{bin}" for venv in (".venv", "venv") for bin in ("bin", "Scripts")):
            if shutil.which(program, path=self.folder / path):
                return [*self.runner, program] if self.manager else [f"{path}/{program}"]
        return [program] if ways else []  # A teammate may lack what is only on this PATH.

    def launcher(self, program: str, package: str = "") -> list[str]:
        """The same for a task runner, which need not be in the project's environment."""
        fetched = self.manager == "uv" and not shutil.which(program)
        fetch = ["uvx", *["--from", package] * bool(package)] if fetched else []
        return self.command(program, package) or [*fetch, program]

    def add_task(self, name: str, command: list[str], options: Options) -> str:
        """Propose a task, and give the name that it gets."""
        if command[:2] == ["uv", "run"] and {"reuse", "outputs"} & {*options}:
            # uv may install before it runs, and a flight that installs is not stored. The key is
            # asked before the flight, so asking it through uv has that install done by then.
            runner = command[: -len(api.launched(command))]
            options = options | {"key": shlex.join([*runner, "python", "-V"])}
        return shlex.split(self.plan.add_task(name, command, options))[-1]

    @cached_property
    def requirements(self) -> list[tuple[list[str], str]]:
        """Each requirement, after the options with which `uv run` installs it."""
        project, uv = table(self.pyproject, "project"), table(self.tools, "uv")
        plain = [*items(project.get("dependencies")), *items(uv.get("dev-dependencies"))]
        poetry = table(self.tools, "poetry")
        for group in (poetry, *table(poetry, "group").values()):
            plain += [*table(group, "dependencies"), *table(group, "dev-dependencies")]
        for group in table(self.tools, "pdm", "dev-dependencies").values():
            plain += items(group)
        if not self.manager:
            plain += [row for file in self.requirement_files for row in _text(file).splitlines()]
        found: list[tuple[list[str], object]] = [([], line) for line in plain]
        usual = items(uv.get("default-groups", "dev"))
        for name in table(self.pyproject, "dependency-groups"):
            flags = [] if name in usual or usual == ["all"] else ["--group", name]
            found += [(flags, line) for line in self._group(name, set())]
        for name, lines in table(project, "optional-dependencies").items():
            found += [(["--extra", name], line) for line in items(lines)]
        return [(flags, line) for flags, line in found if isinstance(line, str)]

    @property
    def requirement_files(self) -> list[Path]:
        return sorted([*self._expand("*requirements*.txt"), *self._expand("requirements/*.txt")])

    @cached_property
    def uses_database(self) -> bool:
        """Whether its tests may reach a database server, which no key can see."""
        if any(member.uses_database for member in self.members):
            return True
        if any(_DATABASE_PACKAGES.fullmatch(package_of(line)) for _, line in self.requirements):
            return True
        globs = [f"{up}*settings*{name}" for up in ("*/", "*/*/") for name in (".py", "/*.py")]
        files = (path for glob in globs for path in self._expand(glob) if path.is_file())
        return any(_DATABASE_SETTINGS.search(path.read_bytes()) for path in files)

    def judge(self, name: str, commands: list[list[str]]) -> Job:
        """Classify a task, with what only the project's settings tell."""
        commands = [["unittest", *argv] if _is_django_suite(argv) else argv for argv in commands]
        job = kinds.classify(name, commands)
        if job.kind not in (Kind.CHECK, Kind.IDEMPOTENT):
            return job
        inner = [api.innermost(argv) for argv in commands]
        locks = items(job.options.get("lock"))
        programs = {argv[0] for argv in inner} | {*re.split(r"[^a-z]+", name)}
        if programs & {"pytest", "unittest", "test", "tests"} and self.uses_database:
            return Job(Kind.IDEMPOTENT, {"lock": sorted({"repo:test-db", *locks})}, job.programs)
        if any(argv[:2] == ["ruff", "check"] for argv in inner) and self._ruff_fixes():
            return Job(Kind.IDEMPOTENT, {}, job.programs)
        folders = [self._built_folder(argv) for argv in inner]
        if folders and all(name and builds.is_generated(self.folder, name) for name in folders):
            return job._replace(options=job.options | {"outputs": sorted({*folders})})
        return job

    def _built_folder(self, argv: list[str]) -> str:
        line = " ".join(argv)
        if re.fullmatch(r"(uv build|build|pyproject-build)( --(wheel|sdist))*", line):
            return "" if self.members else "dist"  # A member's build lands at the root.
        if re.fullmatch(r"mkdocs build( --strict| -s| --clean)*", line):
            settings = self.read("mkdocs.yml")
            return "site" if settings and not re.search("site_dir|INHERIT", settings) else ""
        flags = r"(?: -[EWTanq]+| --keep-going| -b (?:dir)?html| -j \w+)*"
        html = re.fullmatch(
            rf"sphinx(?:-build)?{flags} [\w./-]+ ((?:\w[\w-]*/)*_?build(?:/\w+)*)/?{flags}", line
        )
        return html[1] if html else ""

    def _ruff_fixes(self) -> bool:
        own = (config.parse(self.plan.open(self.folder / n)) for n in ("ruff.toml", ".ruff.toml"))
        return any(settings.get("fix") for settings in (table(self.tools, "ruff"), *own))

    def _group(self, name: str, seen: set[str]) -> Iterator[object]:
        for line in items(table(self.pyproject, "dependency-groups").get(name)):
            included = str(table(line).get("include-group", ""))
            if included and included not in seen:
                yield from self._group(included, {name, *seen})
            yield line

    def _is_member(self) -> bool:
        above = (up for up in self.folder.parents if up.is_relative_to(self.plan.root))
        roots = (PythonProject(self.plan, up) for up in above)
        return any(member.folder == self.folder for root in roots for member in root.members)

    def _expand(self, glob: str) -> list[Path]:
        outside = not glob.strip("./") or Path(glob).anchor or ".." in Path(glob).parts
        return [] if outside else list(self.folder.glob(glob))


def _is_django_suite(command: list[str]) -> bool:
    argv = api.innermost(command)
    django = any(word.endswith(("manage.py", "django-admin", "django")) for word in argv[:2])
    return django and "test" in argv[1:3] and not {"coverage", "--keepdb"} & {*command}


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
