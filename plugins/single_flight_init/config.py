"""Adds the proposed tasks and rules to the config. What the user wrote there always wins."""

import tomllib
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from single_flight import api
from single_flight_init.document import Document
from single_flight_init.plan import Plan


def parse(document: Document) -> dict[str, Any]:
    try:
        return tomllib.loads(document.text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise document.refusal(f"not valid TOML: {error}") from None


def record(plan: Plan) -> None:
    current = api.load_config(str(plan.folder))
    own = [name for name, task in current.tasks.items() if Path(task.file).parent == plan.folder]
    tasks = {name: task for name, task in plan.tasks.items() if name not in own}
    rules = {key: rule for key, rule in plan.rules.items() if key not in current.guard}
    plan.rules |= {k: r.value for k, r in current.guard.items() if isinstance(r.value, str)}
    document, prefix = _config_file(plan)
    additions = [(["tasks", name], key, task[key]) for name, task in tasks.items() for key in task]
    additions += [(["guard"], key, rule) for key, rule in rules.items()]
    if additions:
        _add(document, [([*prefix, *path], key, value) for path, key, value in additions])
    elif not plan.rules:
        plan.notes.append("Found no task to guard. List commands under [guard] in the config.")


def _config_file(plan: Plan) -> tuple[Document, list[str]]:
    pyproject = plan.open(plan.folder / "pyproject.toml")
    tools = parse(pyproject).get("tool")
    if isinstance(tools, dict) and "single-flight" in tools and not plan.has("single-flight.toml"):
        return pyproject, ["tool", "single-flight"]
    return plan.open(plan.folder / "single-flight.toml"), []


def _add(document: Document, additions: list[tuple[list[str], str, object]]) -> None:
    expected = parse(document)
    try:
        edited = tomlkit.parse(document.text.replace("\r\n", "\n"))
        for path, key, value in additions:
            plain: Any = expected
            styled: Any = edited
            for name in path:
                if name not in styled:
                    inline = isinstance(styled, InlineTable)
                    styled[name] = tomlkit.inline_table() if inline else tomlkit.table()
                plain, styled = plain.setdefault(name, {}), styled[name]
            plain[key], styled[key] = value, _on_one_line(value)
        text = tomlkit.dumps(edited)
        # Dotted keys and tables out of order can lead tomlkit to put a key in the wrong table.
        faithful = tomllib.loads(text) == expected
    except TOMLKitError, ValueError:
        faithful = False
    if not faithful:
        raise document.refusal("cannot add to it safely; give tasks and guard [headers]")
    document.splice(0, len(document.text), text)


def _on_one_line(value: object) -> object:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return tomlkit.value(f"{{ {table.as_string()[1:-1]} }}") if value else table
