"""Adds the decorator to noxfile.py and tasks.py, by inserting lines and changing none."""

import ast
import re
import shlex
from collections.abc import Iterator

from single_flight_init import kinds, python_dependency
from single_flight_init.document import Document
from single_flight_init.kinds import UNKNOWN, Job, Kind, Options
from single_flight_init.python_project import PythonProject, items
from single_flight_init.python_runners import guard_programs, propose_call

# Each host's file, the decorator that marks a task in it, and the commands that run one.
_HOSTS = {
    "noxfile.py": ("session", ("nox -s",)),
    "tasks.py": ("task", ("invoke", "inv")),
}
# What a nox session installs goes into an environment of its own, which the flight builds.
_HARMLESS = "install log debug warn skip error print load_toml dependency_groups"
# An import statement would fail the project's type checks wherever we are not installed, and a
# `def` would need the annotations and docstring that its linters ask for.
_IMPORT = """\
try:
    single_flight = __import__("single_flight").single_flight
except ImportError:  # Where it is not installed, everything runs plainly.
    single_flight = lambda **_: lambda task: task  # noqa: E731, RUF100
"""
_FOR_MYPY = "# mypy: allow-untyped-decorators\n"


def propose(project: PythonProject) -> None:
    for file, (decorator, commands) in _HOSTS.items():
        document = project.plan.open(project.folder / file)
        host = commands[0].split()[0]
        if re.search(rf"\b(import|from) {host}", document.text):  # Celery has a tasks.py too.
            _propose_tasks(project, document, decorator, commands)


def _propose_tasks(
    project: PythonProject, document: Document, decorator: str, commands: tuple[str, ...]
) -> None:
    try:
        tree = ast.parse(document.text)
    except (SyntaxError, RecursionError) as error:
        raise document.refusal(f"not valid Python: {error}") from None
    host, *flags = commands[0].split()
    shared: dict[str, tuple[ast.FunctionDef, Job]] = {}
    for name, function in _tasks(tree, decorator):
        job = _job(project, name, function, host)
        if job.kind is Kind.OTHER:
            project.plan.leave(f"{commands[0]} {name}", job.why)
        else:
            shared[name] = function, job
    if not any(_tasks(tree, decorator)):
        project.plan.leave(document.path.name, "its tasks are defined elsewhere")
    if not shared:
        return
    _decorate(document, tree, {function: job.options for function, job in shared.values()})
    is_enough = _imports_decorator(tree) or python_dependency.add(project, document, host)
    for name, (function, job) in shared.items():
        guard_programs(project, job)
        if is_enough or job.kind is Kind.SERVER:
            project.plan.shared.append(shlex.join([*project.launcher(host), *flags, name]))
        else:
            if any(map(_chains, function.decorator_list)):
                job = job._replace(options={k: v for k, v in job.options.items() if k == "lock"})
            typed = (f"{command} {name}" for command in commands)
            propose_call(project, [*project.launcher(host), *flags, name], job, *typed)


def _decorate(document: Document, tree: ast.Module, tasks: dict[ast.FunctionDef, Options]) -> None:
    plain = [
        task
        for task in tasks
        if "single_flight" not in "".join(map(ast.unparse, task.decorator_list))
    ]
    names = (name for node in tree.body if isinstance(node, ast.Import) for name in node.names)
    is_module = any((name.asname or name.name) == "single_flight" for name in names)
    call = "single_flight.single_flight" if is_module else "single_flight"
    insertions = {task.lineno: f"@{call}({_keywords(tasks[task])})\n" for task in plain}
    bound = _imports_decorator(tree) or "single_flight = " in document.text
    if plain and not (is_module or bound):
        line, gap = _after_imports(tree, plain[0].lineno)
        insertions[line] = gap + _FOR_MYPY * any(map(_is_annotated, plain)) + _IMPORT
    quote = "'" if document.text.count("'") > re.sub('"""', "", document.text).count('"') else '"'
    starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", document.text))]
    for line, text in sorted(insertions.items(), reverse=True):
        document.splice(starts[line - 1], starts[line - 1], re.sub("['\"]", quote, text))


def _imports_decorator(tree: ast.Module) -> bool:
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return any("single_flight" in map(ast.unparse, node.names) for node in imports)


def _after_imports(tree: ast.Module, limit: int) -> tuple[int, str]:
    """The line after the last import above `limit`, and the blank lines that the file has there."""
    line, gap = 1, ""
    for node, following in zip(tree.body, tree.body[1:], strict=False):
        imports = (isinstance(each, ast.Import | ast.ImportFrom) for each in ast.walk(node))
        if node.lineno < limit and not isinstance(node, ast.FunctionDef) and any(imports):
            line = (node.end_lineno or node.lineno) + 1
            is_definition = isinstance(following, ast.FunctionDef | ast.ClassDef)
            gap = "\n\n" if following.lineno == line + 2 and not is_definition else "\n"
    return line, gap


def _is_annotated(function: ast.FunctionDef) -> bool:
    return bool(function.returns or any(argument.annotation for argument in function.args.args))


def _keywords(options: Options) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def _tasks(tree: ast.Module, decorator: str) -> Iterator[tuple[str, ast.FunctionDef]]:
    """Each task's function, under the name that the command line knows it by."""
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        for node in function.decorator_list:
            call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
            if _called(call) == decorator:
                name = function.name.replace("_", "-") if decorator == "task" else function.name
                given = [_literal(word.value) for word in call.keywords if word.arg == "name"]
                if UNKNOWN not in given:
                    yield [*given, name][0], function


def _job(project: PythonProject, name: str, function: ast.FunctionDef, host: str) -> Job:
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function)):
        return kinds.left_alone("the decorator refuses a generator")
    commands: list[list[str]] = []
    for call in (n for line in function.body for n in ast.walk(line) if isinstance(n, ast.Call)):
        words = [_literal(word) for word in call.args if "posargs" not in ast.unparse(word)]
        if _called(call) in ("run", "run_always") and words:
            commands += [words] if host == "nox" else kinds.commands_in(words[0])
        elif _called(call) not in (*_HARMLESS.split(), "run_install"):
            commands.append([UNKNOWN])
    job = project.judge(name, commands)
    if host == "nox" and job.kind is not Kind.INSTALL:  # It has dependencies of its own.
        locks = [lock for lock in items(job.options.get("lock")) if kinds.DEPENDENCIES not in lock]
        options = {key: value for key, value in (job.options | {"lock": locks}).items() if value}
        return job._replace(options=options)
    return job


def _chains(decorator: ast.expr) -> bool:
    """Whether other tasks run with this one. Replaying its command would skip them."""
    if not isinstance(decorator, ast.Call) or _called(decorator) not in ("session", "task"):
        return False
    keywords = {keyword.arg for keyword in decorator.keywords}
    return bool(decorator.args or keywords & {"pre", "post", "requires"})


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _literal(node: ast.expr) -> str:
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_literal, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN
