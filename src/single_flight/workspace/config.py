"""Reads `single-flight.toml`, or `[tool.single-flight]` in `pyproject.toml`."""

import os
from collections.abc import Callable
from typing import Any
lazy import tomllib

from single_flight.model.config import Config, ConfiguredTask, GuardRule
from single_flight.model.errors import UsageError, suggest
from single_flight.model.options import parse_options
from single_flight.model.units import parse_size
from single_flight.workspace.worktree import config_files


def _name(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


_SETTINGS: dict[str, Callable[[object], object]] = {
    "locks": _name,
    "memory": parse_size,
    "store_size": parse_size,
}


def load_config(folder: str) -> Config:
    fields: dict[str, Any] = {"tasks": {}, "guard": {}, "ignore_env": ()}
    for file, data in reversed(config_files(folder)):
        for key, value in _table(file, data).items():
            name = key.replace("-", "_")
            if name == "tasks":
                for task, values in _require_table(value, file, key).items():
                    fields[name][task] = _task(values, file, f"tasks.{task}")
            elif name == "guard":
                for command, rule in _require_table(value, file, key).items():
                    fields[name][command] = _guard_rule(rule, file, f"guard.{command}")
            elif name == "ignore_env":
                fields[name] += parse_options({key: value}, file).ignore_env
            elif name in _SETTINGS:
                fields[name] = _check(_SETTINGS[name], value, f"{file}: {key}")
            else:
                known = [field.replace("_", "-") for field in Config._fields]
                raise UsageError(f"{file}: unknown key {key}; {suggest(key, known)}")
    for name in ("memory", "store_size"):  # These describe a machine more than a project.
        variable = f"SINGLE_FLIGHT_{name.upper()}"
        if value := os.environ.get(variable):
            fields[name] = _check(parse_size, value, variable)
    return Config(**fields)


def _table(file: str, data: bytes) -> dict[str, object]:
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{file}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file}: not valid TOML: {error}") from None
    if os.path.basename(file) != "pyproject.toml":
        return table
    tools = _require_table(table.get("tool", {}), file, "tool")
    if "single_flight" in tools:
        raise UsageError(f"{file}: unknown key tool.single_flight; did you mean single-flight?")
    return _require_table(tools.get("single-flight", {}), file, "tool.single-flight")


def _task(table: object, file: str, key: str) -> ConfiguredTask:
    values = dict(_require_table(table, file, key))
    command = values.pop("command", None)
    if command is None:
        hints = [word for word in values if suggest(word, ["command"]).startswith("did")]
        hint = f"unknown key {hints[0]}; did you mean command?" if hints else "command is missing"
        raise UsageError(f"{file}: {key}: {hint}")
    parse_options(values, f"{file}: {key}")
    if isinstance(command, str | list) and command:
        words = [command] if isinstance(command, str) else command
        if all(isinstance(word, str) and "\0" not in word for word in words) and words[0].strip():
            return ConfiguredTask(command, values, file)
    raise UsageError(f"{file}: {key}: command must be text or a list of texts, not {command!r}")


def _guard_rule(value: object, file: str, key: str) -> GuardRule:
    if isinstance(value, dict):
        parse_options(value, f"{file}: {key}")
    elif not isinstance(value, str):
        wanted = "the command to run instead, or options such as { reuse = true }"
        raise UsageError(f"{file}: {key} must be {wanted}, not {value!r}")
    return GuardRule(value, file)


def _require_table(value: object, file: str, key: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise UsageError(f"{file}: {key} must be a table, not {value!r}")
    return value


def _check(parse: Callable[[object], object], value: object, where: str) -> object:
    try:
        return parse(value)
    except ValueError as wanted:
        raise UsageError(f"{where} must be {wanted}, not {value!r}") from None
