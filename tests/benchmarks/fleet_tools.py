"""How each tool of a fleet's day is set up, and how an agent calls it.

single-flight gets what `init` writes. In click that is a prefix for direct calls, repeated here.
turbo and nx get what their guides start with: each task cached, `^build`, and default inputs.
Vite Task caches the package scripts as they are. wireit and go-task must be told their inputs.
"""

import json
import os
import subprocess
from pathlib import Path

from fleet_projects import update_json, with_needs, write_scripts
from tools import PEERS

OURS = ("single-flight, learned", "single-flight, assumed")
ROWS = ("plain", *OURS, *PEERS)
_REUSE = ["--reuse", "--lock=worktree:deps:shared"]


def set_up(tool, project, root, env):
    if tool in OURS:
        init = ["single-flight", "init", "--yes"]
        subprocess.run(init, cwd=root, env=env, check=True, capture_output=True)
    elif tool == "go-task":
        tasks = {_label(task): _go_task(task) for task in project.tasks}
        (root / "Taskfile.yml").write_text(json.dumps({"version": "3", "tasks": tasks}))
    elif tool != "plain":
        if project.manager == "npm":
            (root / "package.json").write_text('{"name": "root", "packageManager": "npm@11.0.0"}')
            (root / "package-lock.json").write_text('{"lockfileVersion": 3, "packages": {}}')
            write_scripts(project, root)
        if tool != "Vite Task":
            {"turbo": _turbo, "nx": _nx, "wireit": _wireit}[tool](project, root)


def calls(tool, project, tasks, arguments):
    """The folders and commands that give a verdict on `tasks`. The first failure ends them."""
    name, passed = tasks[0].name, ["--", *arguments] if arguments else []
    packages = [_package(task) for task in tasks]
    if tool == "turbo":
        filters = [f"--filter={package}" for package in packages if package.startswith("@clack/")]
        if tasks[0].folder == "." and project.manager == "pnpm":
            name, filters = f"//#{name}", []
        return [(".", ["turbo", "run", name, *filters, *passed])]
    if tool == "nx":
        return [(".", ["nx", "run-many", "-t", name, "-p", ",".join(packages), *passed])]
    if tool == "go-task":
        return [(".", ["task", *map(_label, tasks), *passed])]
    return [
        (task.folder, _command(tool, project, task, arguments if task in tasks else []))
        for task in (tasks if tool == "wireit" else with_needs(tasks))
    ]


def _command(tool, project, task, arguments):
    if tool == "Vite Task":
        return ["vp", "run", "--cache", task.name, *arguments]
    if project.manager == "pnpm":
        return ["pnpm", "run", task.name, *arguments]
    if tool == "wireit":
        return ["npm", "run", task.name, "--", *arguments]
    prefix = ["single-flight", "run", *([] if task.name == "lint" else _REUSE), "--"]
    return [*(prefix if tool in OURS else []), *task.command.split(), *arguments]


def _package(task):
    return "root" if task.folder == "." else f"@clack/{Path(task.folder).name}"


def _label(task):
    return f"{Path(task.folder).name or 'root'}-{task.name}"


def _turbo(project, root):
    tasks = {}
    for task in project.tasks:
        at_root = task.folder == "." and project.manager == "pnpm"
        needs = [] if task.folder == "." else ["^build"]
        tasks["//#" * at_root + task.name] = {"dependsOn": needs, "outputs": task.outputs}
    (root / "turbo.json").write_text(json.dumps({"tasks": tasks}))


def _nx(project, root):
    targets = {}
    for task in project.tasks:
        outputs = [f"{{projectRoot}}/{glob.removesuffix('/**')}" for glob in task.outputs]
        targets[task.name] = {"cache": True, "outputs": outputs}
        if task.folder != ".":
            targets[task.name]["dependsOn"] = ["^build"]
        elif project.manager == "pnpm":  # By default the root's inputs leave out the packages.
            targets[task.name]["inputs"] = ["{workspaceRoot}/**/*"]
    (root / "nx.json").write_text(json.dumps({"analytics": False, "targetDefaults": targets}))
    update_json(root / "package.json", lambda manifest: manifest.update(nx={"name": "root"}))


def _wireit(project, root):
    for task in project.tasks:

        def change(manifest, task=task):
            needs = [f"{os.path.relpath(n.folder, task.folder)}:{n.name}" for n in task.needs]
            manifest["scripts"][task.name] = "wireit"
            manifest.setdefault("wireit", {})[task.name] = {
                "command": task.command,
                "files": task.sources,
                "output": task.outputs,
                "dependencies": needs,
            }

        update_json(root / task.folder / "package.json", change)


def _go_task(task):
    built = [
        os.path.relpath(f"{need.folder}/{glob}/*", task.folder)
        for need in task.needs
        for glob in need.outputs
    ]
    arguments = " {{.CLI_ARGS}}" if task.name == "test" else ""
    return {
        "dir": task.folder,
        "label": _label(task) + arguments,  # Else one test file's pass would stand for the suite.
        "cmds": [task.command + arguments],
        "deps": [_label(need) for need in task.needs],
        "sources": [*task.sources, *built],
        "generates": [f"{glob}/*" for glob in task.outputs],
    }
