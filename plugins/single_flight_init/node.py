"""Proposals for package.json, tsconfig.json and their lockfiles."""

import re
import shlex
from importlib.resources import files
from typing import Any

from single_flight import api
from single_flight_init import json_edit, kinds, pnpm
from single_flight_init.kinds import Job, Kind
from single_flight_init.plan import Plan

SHIM = "single-flight-run"

_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_EXEC = {"bun": "bun run", "npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run"}
_OTHER_INSTALLS = {"npm": ("ci", "uninstall", "update"), "yarn": ("add", "remove", "up", "upgrade")}
# These also run on the machines of those who install the package, where the shim is not.
_LIFECYCLE = re.compile(r"(pre|post)?(install|uninstall|prepare|pack|publish|version)(Only)?")


def propose(plan: Plan) -> None:
    if not plan.has("package.json", "tsconfig.json"):
        return
    package = json_edit.load(plan.open(plan.folder / "package.json"))
    manager = _manager(plan, package)
    jobs = _wrap_scripts(plan, package)
    checks = [job for name, job in jobs.items() if job.kind is Kind.CHECK or "type" in name]
    checks_types = any("tsc" in job.programs for job in checks)
    needs_vue = any("vue-tsc" in job.programs for job in jobs.values())
    if plan.has("tsconfig.json") and not checks_types and not needs_vue:
        _add_typecheck(plan, manager)
    for name, job in kinds.checks_first(jobs):
        plan.guard(job.programs, shlex.join([manager, "run", name]))
    if package.get("scripts", {}).get("test") == "vitest":
        command = [*_EXEC[manager].split(), "vitest", "run"]
        instead = plan.add_task("test", command, kinds.check([]).options)
        plan.guard(["vitest", f"{manager} test"], instead)
    if plan.has("package.json"):
        _add_install(plan, manager)
        if manager == "pnpm":
            pnpm.stop_automatic_installs(plan)


def _manager(plan: Plan, package: dict[str, Any]) -> str:
    declared = str(package.get("packageManager")).partition("@")[0]
    locked = (
        manager
        for folder in plan.folders
        for lockfile, manager in _LOCKFILES.items()
        if (folder / lockfile).exists()
    )
    return declared if declared in kinds.MANAGERS else next(locked, "npm")


def _wrap_scripts(plan: Plan, package: dict[str, Any]) -> dict[str, Job]:
    document = plan.open(plan.folder / "package.json")
    scripts = package.get("scripts", {})
    if not isinstance(scripts, dict):
        raise document.refusal("scripts must be an object")
    jobs = {}
    for name, script in scripts.items():
        plain_name = re.fullmatch(r"\w[\w:./-]*", name) and not _LIFECYCLE.fullmatch(name)
        if not plain_name or not isinstance(script, str):
            continue
        commands = [_with_implied_no_emit(plan, argv) for argv in _unwrapped(script)]
        job = kinds.classify(name, commands)
        if job.kind is Kind.OTHER or commands[-1][0] == "exit":  # As `npm init` leaves "test".
            continue
        jobs[name] = job
        if "single-flight" not in script:
            json_edit.replace(document, ["scripts", name], _wrapped(plan, name, script, job))
    shim = plan.open(plan.folder / SHIM)
    if SHIM in document.text and not shim.exists:
        shim.text = files(__package__).joinpath(SHIM).read_text("utf-8")
    return jobs


def _wrapped(plan: Plan, name: str, script: str, job: Job) -> str:
    # Scripts of two packages in one worktree share a name, and need not wait for each other.
    task = (plan.folder / name).relative_to(plan.root).as_posix()
    task = task if re.fullmatch(r"[\w:./-]+", task) else name
    start = " ".join(["node", SHIM, f"--name={task}", *kinds.flags(job.options)])
    if not re.search(r"[;&|<>()`$#\n]|^\s*(\w+=|!)", script):
        return f"{start} -- {script.strip()}"
    # Double quotes are the only ones that both sh and cmd.exe know.
    escaped = re.sub(r'[\\"$`]', r"\\\g<0>", script)
    return f'{start} --shell "{escaped}"'


def _unwrapped(script: str) -> list[list[str]]:
    """The commands of a script as they were before it was wrapped."""
    commands = []
    for argv in kinds.commands_in(script):
        ours = argv[:2] in (["node", SHIM], ["single-flight", "run"])
        if ours and "--shell" in argv[:-1]:
            commands += kinds.commands_in(argv[argv.index("--shell") + 1])
        else:
            commands.append(argv[argv.index("--") + 1 :] if ours and "--" in argv[:-1] else argv)
    return commands


def _with_implied_no_emit(plan: Plan, argv: list[str]) -> list[str]:
    """A bare `tsc` is a check when tsconfig.json turns its output off."""
    if api.innermost(argv) != ["tsc"]:
        return argv
    options = _tsconfig(plan).get("compilerOptions")
    return [*argv, "--noEmit"] if isinstance(options, dict) and options.get("noEmit") else argv


def _tsconfig(plan: Plan) -> dict[str, Any]:
    return json_edit.load_tsconfig(plan.open(plan.folder / "tsconfig.json"))


def _add_typecheck(plan: Plan, manager: str) -> None:
    # With references, --noEmit passes without having checked them. Only a build does.
    if _tsconfig(plan).get("references"):
        instead = plan.add_task("typecheck", [*_EXEC[manager].split(), "tsc", "-b"], {})
    else:
        command = [*_EXEC[manager].split(), "tsc", "--noEmit"]
        instead = plan.add_task("typecheck", command, kinds.check([]).options)
    plan.guard(["tsc"], instead)


def _add_install(plan: Plan, manager: str) -> None:
    options = kinds.install(manager).options
    plan.guard([f"{manager} install"], plan.add_task("install", [manager, "install"], options))
    for verb in _OTHER_INSTALLS.get(manager, ("add", "remove", "update")):
        instead = [plan.tool, "run", *kinds.flags(options), "--", manager, verb]
        plan.guard([f"{manager} {verb}"], " ".join(instead))
