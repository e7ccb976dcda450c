"""Judges each package script, with what only its package and its workspace can tell."""

import contextlib
import os
import re
import sys
from pathlib import Path

from single_flight import api
from single_flight_init import builds, json_edit, kinds, packages
from single_flight_init.kinds import Job, Kind, Options
from single_flight_init.packages import Package
from single_flight_init.plan import Plan

_TASK_TABLES = {"turbo.json": "tasks", "turbo.jsonc": "tasks", "nx.json": "targetDefaults"}
_DATABASES = {"@prisma/client", "mongodb", "mongoose", "mssql", "mysql", "mysql2", "pg", "postgres"}
_DATABASES |= {"ioredis", "redis"}
# With these, each run of a suite has a database of its own.
_PRIVATE_DATABASE = re.compile(r"testcontainers|memory-server|pg-mem|pglite")


def judge(
    plan: Plan, workspace: list[Package], package: Package, name: str, commands: list[list[str]]
) -> Job:
    job = kinds.classify(name, commands)
    programs = {api.program_name(api.innermost(argv)[0]) for argv in commands}
    if job.kind is Kind.OTHER:
        return job
    if commands[-1][0] == "exit":  # As `npm init` leaves "test".
        return kinds.left_alone("it does no work of its own")
    if "wireit" in programs:
        return kinds.left_alone("wireit needs the script to be its name alone")
    if programs & {*packages.ORCHESTRATORS} and job.kind in (Kind.IDEMPOTENT, Kind.CHECK):
        return Job(Kind.IDEMPOTENT, around(plan, workspace, package), [])
    names = {script for each in workspace for script in each.scripts}
    calls = [packages.called(argv, names) for argv in commands if argv[0] != "cd"]
    if all(calls) and job.kind is Kind.IDEMPOTENT:
        return kinds.left_alone("it only calls other scripts")
    job = refine(package, name, job, commands)
    reused = job.options.keys() & {"reuse", "outputs"}
    inputs = _inputs(workspace, package, commands) if reused else []
    return job._replace(options={"inputs": inputs, **job.options}) if inputs else job


def refine(package: Package, name: str, job: Job, commands: list[list[str]]) -> Job:
    """Give a suite the lock on its database, and a build its outputs."""
    if job.kind not in (Kind.CHECK, Kind.IDEMPOTENT):
        return job
    programs = {api.program_name(api.innermost(argv)[0]) for argv in commands}
    if _is_suite(name, job) and (_has_database(package) or "docker" in programs):
        return Job(Kind.IDEMPOTENT, {"lock": [kinds.DATABASE]}, job.programs)
    outputs = builds.outputs(package.folder, commands) if job.kind is Kind.IDEMPOTENT else None
    if outputs:
        return job._replace(options={"outputs": outputs, "lock": [kinds.READS_DEPENDENCIES]})
    return kinds.check(job.programs) if outputs == [] and programs & {*kinds.COMPILERS} else job


def around(plan: Plan, workspace: list[Package], caller: Package) -> Options:
    """Options for a call of turbo or nx. Unless its outputs are excluded, they pass for edits."""
    written = []
    for file, table in _TASK_TABLES.items():
        for each in workspace:
            tasks = None
            with contextlib.suppress(api.UsageError):  # These tools allow more than JSON does.
                tasks = json_edit.load(plan.open(each.folder / file)).get(table)
            for task in tasks.values() if isinstance(tasks, dict) else ():
                declared = task.get("outputs") if isinstance(task, dict) else None
                written += declared if isinstance(declared, list) else []
    for each in workspace:
        for name in each.scripts:
            written += builds.outputs(each.folder, each.commands(name)) or []
    tops = (re.match(r"(?:\{\w+Root\}/|\./)?([\w.-]*\w)(/|$)", str(path)) for path in written)
    names = {top[1] for top in tops if top} or {"dist"}
    generated = [n for n in names if all(builds.is_generated(p.folder, n) for p in workspace)]
    root = _relative(plan.folder, caller.folder)
    exclude = [f"{root}/**/{name}".removeprefix("./") for name in sorted(generated)]
    return {"lock": [kinds.READS_DEPENDENCIES], **({"exclude": exclude} if exclude else {})}


def _is_suite(name: str, job: Job) -> bool:
    if job.programs:
        return bool({*job.programs} & {"jest", "mocha", "vitest"})
    return bool(re.search(r"(?i)test|e2e|integration", name))


def _has_database(package: Package) -> bool:
    private = any(map(_PRIVATE_DATABASE.search, package.dependencies))
    return bool(package.dependencies & _DATABASES) and not private


def _inputs(workspace: list[Package], package: Package, commands: list[list[str]]) -> list[str]:
    """All but the other members. Those that the package depends on count in any case."""
    root, *members = workspace
    learns = sys.platform == "linux" and os.environ.get("SINGLE_FLIGHT_LEARN") != "0"
    if learns or package is root or len(members) < 2:
        return []
    # Aliases and paths lead to members that no manifest names.
    configs = [*root.folder.glob("tsconfig*.json"), *package.folder.glob("tsconfig*.json")]
    texts = [path.read_text("utf-8", "replace") for path in configs if path.is_file()]
    if any('"paths"' in text for text in texts) or any(".." in " ".join(c) for c in commands):
        return []
    folders = {member.folder for member in members}
    others = folders - {package.folder}
    for parent in {folder.parent for folder in folders}:
        beside = {path for path in parent.iterdir() if not api.is_cache(path.name)}
        if beside <= folders:  # Naming it keeps the script short.
            others = (others - beside) | {parent}
    left_out = [f"!{_relative(folder, package.folder)}" for folder in sorted(others)]
    return [_relative(root.folder, package.folder), *left_out, "."]


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()
