"""A project's settings."""

from collections.abc import Mapping
from typing import NamedTuple


class ConfiguredTask(NamedTuple):
    command: str | list[str]
    values: dict[str, object]  # The options as written, for flags to add to.
    file: str


class GuardRule(NamedTuple):
    # The command to run instead, or the options, as written, with which to share the typed one.
    value: str | dict[str, object]
    file: str


class Config(NamedTuple):
    """All config files from a folder up to its worktree. The nearest wins, key by key."""

    tasks: Mapping[str, ConfiguredTask]
    guard: Mapping[str, GuardRule]
    ignore_env: tuple[str, ...] = ()
    locks: str = "kernel"
    memory: int | None = None
    store_size: int = 2 << 30
