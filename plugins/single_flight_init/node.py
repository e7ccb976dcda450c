"""Proposals for package.json, tsconfig.json and their lockfiles, in a package or a workspace."""

import re
import shlex

from single_flight_init import builds, copies, json_edit, kinds, packages, pnpm, scripts, shim
from single_flight_init.kinds import Job, Kind, Options
from single_flight_init.packages import Package
from single_flight_init.plan import Plan

_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_EXEC = {"bun": "bun run", "npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run"}
_INSTALL_VERBS = {
    "npm": "install uninstall update",
    "yarn": "install add remove up upgrade",
}
_LIFECYCLE = re.compile(r"(pre|post)?(install|uninstall|prepare|pack|publish|version)(Only)?")
_SAMPLES = re.compile(r"_*(example|fixture|sample|starter|template)s?_*|template-.*")
_PRUNED = "`turbo prune` would leave single-flight-run behind"


def propose(plan: Plan) -> None:
    if not plan.has("package.json", "tsconfig.json"):
        return
    workspace = _without_samples(plan, packages.find(plan))
    manager = _manager(plan, workspace[0])
    if indented := re.search(r'(?m)^([ \t]+)"', workspace[0].document.text):
        plan.indent = indented[1]
    jobs = [
        (package, name, _job(plan, workspace, package, name))
        for package in workspace
        for name in package.scripts
        if not name.startswith(shim.PLAIN) and not _LIFECYCLE.fullmatch(name)
    ]
    kept = copies.reasons(plan, workspace)
    for package, name, job in jobs:
        why = job.why or kept.get(name) or (_is_pruned(plan, workspace, package) and _PRUNED)
        if "single-flight" in package.scripts[name] or not why:
            _wrap(plan, workspace, package, name, job)
            plan.shared.append(shlex.join([manager, "run", name]))
            continue
        plan.leave(name, why)
        if job.kind is not Kind.OTHER or job.options:
            _guard_script(plan, manager, name, job, jobs)
    plan.guard_programs([job for _, _, job in jobs])
    if plan.has("tsconfig.json") and not packages.member_patterns(plan):
        _add_typecheck(plan, manager, workspace[0], jobs)
    if plan.has("package.json"):
        options = kinds.install(manager).options
        plan.add_task("install", [manager, "install"], options)
        verbs = _INSTALL_VERBS.get(manager, "install add remove update")
        plan.guard([f"{manager} {verb}" for verb in verbs.split()], options)
        if manager == "pnpm":
            pnpm.stop_automatic_installs(plan, str(workspace[0].fields.get("packageManager")))


type _Jobs = list[tuple[Package, str, Job]]


def _without_samples(plan: Plan, workspace: list[Package]) -> list[Package]:
    kept = []
    for package in workspace:
        place = package.folder.relative_to(plan.folder)
        if any(map(_SAMPLES.fullmatch, place.parts)):
            plan.leave(place.as_posix(), "it may be copied out of the project")
        else:
            kept.append(package)
    return kept


def _manager(plan: Plan, package: Package) -> str:
    declared = str(package.fields.get("packageManager")).partition("@")[0]
    locked = (
        manager
        for folder in plan.folders
        for lockfile, manager in _LOCKFILES.items()
        if (folder / lockfile).exists()
    )
    return declared if declared in kinds.MANAGERS else next(locked, "npm")


def _job(plan: Plan, workspace: list[Package], package: Package, name: str) -> Job:
    if not re.fullmatch(r"\w[\w:./-]*", name):
        return kinds.left_alone("its name would need quoting")
    commands = package.commands(name)
    job = scripts.judge(plan, workspace, package, name, commands)
    if job.kind is Kind.OTHER and [argv[0] for argv in commands] == ["vitest"]:
        # It watches only on a terminal. Agents have none, so their calls can be shared.
        once = scripts.judge(plan, workspace, package, name, [[*commands[0], "--run"]])
        return job._replace(options=once.options, programs=once.programs)
    return job


def _is_pruned(plan: Plan, workspace: list[Package], package: Package) -> bool:
    """`turbo prune` copies each member whole, but from the root only the files that it knows."""
    return package is workspace[0] and _has_turbo(plan) and bool(packages.member_patterns(plan))


def _has_turbo(plan: Plan) -> bool:
    return plan.has("turbo.json", "turbo.jsonc")


def _has_knip(package: Package) -> bool:
    return "knip" in package.document.text or any(package.folder.glob("*knip.*"))


def _wrap(plan: Plan, workspace: list[Package], package: Package, name: str, job: Job) -> None:
    home = package.folder if _has_turbo(plan) else plan.folder
    script = package.scripts[name]
    if "single-flight" in script:
        if script.startswith(f"node {shim.FILE} "):
            shim.write(plan, package.folder)
        elif shim.FILE in script:
            shim.write(plan, home)
        return
    # Scripts of two packages in one worktree share a name, and need not wait for each other.
    task = (package.folder / name).relative_to(plan.root).as_posix()
    task = re.sub(r"[^\w:./@-]", "-", task)
    ending = shim.ending(script)
    # knip finds a project's tools and entry files in its scripts, and sees through no wrapper.
    if _has_knip(package) or _has_knip(workspace[0]):
        json_edit.add(package.document, ["scripts"], shim.PLAIN + name, script)
        ending = f"--script {shim.PLAIN}{name}"
    start = shim.start(home, package.folder, task, job.options)
    json_edit.replace(package.document, ["scripts", name], f"{start} {ending}")
    shim.write(plan, home)


def _guard_script(plan: Plan, manager: str, name: str, job: Job, jobs: _Jobs) -> None:
    """Share the agents' calls of a script that stays as it is.

    The rule also covers each script of that name in another package, and the scripts that the
    manager runs before and after it.
    """
    covered = [each for _, other, each in jobs if other in (name, f"pre{name}", f"post{name}")]
    options: Options = {"exclude": job.options["outputs"]} if "outputs" in job.options else {}
    options |= {key: job.options[key] for key in ("exclude", "lock") if key in job.options}
    if all(each.options.get("reuse") for each in covered):
        options = {"reuse": True, **options}
    if job.kind is not Kind.SERVER:
        plan.guard([f"{manager} run {name}"], options)


def _add_typecheck(plan: Plan, manager: str, package: Package, jobs: _Jobs) -> None:
    # With references, --noEmit passes without having checked them. Only a build does.
    words = ["tsc", "-b" if builds.tsconfig(plan.folder).references else "--noEmit"]
    checked = any(
        {*job.programs} & {*kinds.COMPILERS} and (job.kind is Kind.CHECK or "type" in name)
        for _, name, job in jobs
    )
    # These frameworks' files are beyond tsc.
    if checked or package.dependencies & {"astro", "svelte", "vue"}:
        return
    if "typescript" in package.dependencies or plan.has("node_modules/.bin/tsc"):
        outputs = builds.outputs(plan.folder, [words])
        options = kinds.check([]).options if outputs is not None else {}
        options |= {"outputs": outputs} if outputs else {}
        command = [*_EXEC[manager].split(), *words]
        plan.shared.append(plan.add_task("typecheck", command, options))
        plan.guard_programs([kinds.check(["tsc"])])
