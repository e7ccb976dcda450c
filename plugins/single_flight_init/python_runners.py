"""Tasks and rules for what poe and just run. Their own files stay as they are."""

import re

from single_flight_init import kinds
from single_flight_init.kinds import UNKNOWN, Job, Kind, Options
from single_flight_init.python_project import PythonProject, items, table

_RECIPE = re.compile(
    r"^(?P<attributes>(?:\[.*\n)*)@?(?P<name>[a-zA-Z][\w-]*)(?P<parameters> [^:\n]*)?:(?!=)"
    r"(?P<needs>[^#\n]*).*\n(?P<body>(?:[ \t]+.*\n|\n)*)",
    re.MULTILINE,
)


def propose(project: PythonProject) -> None:
    _propose_poe(project)
    _propose_just(project)


def propose_call(project: PythonProject, command: list[str], job: Job, *typed: str) -> None:
    """A runner may be given more tasks than the one that a rule names, so no rule has reuse."""
    name = project.add_task(command[-1], command, job.options)
    options: Options = {key: value for key, value in job.options.items() if key in ("lock", "port")}
    project.plan.guard([*typed], {"name": name, **options})


def guard_programs(project: PythonProject, job: Job) -> None:
    """A direct call is judged by itself, since it has none of the task's other commands."""
    for program in job.programs:
        project.plan.guard([program], project.judge("", [[program]]).options)


def _propose_poe(project: PythonProject) -> None:
    tasks = table(project.tools, "poe", "tasks")
    for name in (name for name in tasks if re.fullmatch(r"[a-zA-Z][\w:+-]*", name)):
        job = project.judge(name, _poe_commands(tasks, tasks[name], {name}))
        _propose(project, [*project.launcher("poe", "poethepoet"), name], job)


def _poe_commands(tasks: dict[str, object], task: object, seen: set[str]) -> list[list[str]]:
    if isinstance(task, str):
        return kinds.commands_in(task)
    fields = {"sequence": task} if isinstance(task, list) else table(task)
    commands = [[UNKNOWN]] if {"cwd", "uses", "capture_stdout"} & {*fields} else []
    steps = [
        step for key in ("deps", "sequence", "parallel", "ref") for step in items(fields.get(key))
    ]
    for step in steps:
        if isinstance(step, str) and step in tasks and step not in seen:
            commands += _poe_commands(tasks, tasks[step], {step, *seen})
        else:
            commands += _poe_commands(tasks, step, seen)
    if script := fields.get("cmd"):  # One command, which may be spread over several lines.
        return commands + kinds.commands_in(re.sub(r"(?:\s#.*|\\)?\n", " ", str(script)))
    if script := fields.get("shell"):
        return commands + kinds.commands_in(str(script))
    return commands if steps and not {"script", "expr", "switch"} & {*fields} else [[UNKNOWN]]


def _propose_just(project: PythonProject) -> None:
    files = (p.name for p in project.folder.iterdir() if p.name.lower().lstrip(".") == "justfile")
    recipes = {
        found["name"]: found for found in _RECIPE.finditer(project.read(next(files, "")) + "\n")
    }
    for name, recipe in recipes.items():
        if re.search(r"\b(private|confirm)\b", recipe["attributes"]):
            continue
        job = project.judge(name, _just_commands(recipes, name, set()))
        if any(word[0] != "*" and "=" not in word for word in (recipe["parameters"] or "").split()):
            job = kinds.left_alone("it needs arguments")
        _propose(project, [*(project.command("just", "rust-just") or ["just"]), name], job)


def _just_commands(recipes: dict[str, re.Match[str]], name: str, seen: set[str]) -> list[list[str]]:
    if name in seen or not (recipe := recipes.get(name)) or "#!" in recipe["body"]:
        return [[UNKNOWN]]
    script = re.sub(r"(?m)^[ \t@-]*(#.*)?", "", recipe["body"].replace("\\\n", " "))
    for rest in re.findall(r"""[*+]([\w-]+)(?:=''|="")?(?!\S)""", recipe["parameters"] or ""):
        script = re.sub(rf"\{{\{{ *{rest} *\}}\}}", "", script)  # The caller's own arguments.
    commands = [[UNKNOWN]] if re.search("script|no-cd|working-dir", recipe["attributes"]) else []
    for needed in recipe["needs"].replace("&&", " ").split():
        commands += _just_commands(recipes, needed, {name, *seen})
    return commands + kinds.commands_in(re.sub(r"\{\{.*?\}\}", UNKNOWN, script))


def _propose(project: PythonProject, command: list[str], job: Job) -> None:
    typed = " ".join(command[-2:]).rpartition("/")[2]
    if job.kind is Kind.OTHER:
        project.plan.leave(typed, job.why)
    else:
        propose_call(project, command, job, typed)
        guard_programs(project, job)
