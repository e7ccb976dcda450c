"""A task's options: one definition for keywords, TOML keys, flags and make."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from single_flight.model.errors import UsageError, suggest
from single_flight.model.units import parse_duration
lazy from single_flight.model.lock_names import near_miss

HOUR = 3600.0


class Options(NamedTuple):
    """Checked options. Durations are seconds, and `reuse` is 0 when off."""

    name: str | None = None
    reuse: float = 0
    reuse_failures: bool = False
    inputs: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    key: str | Callable[[], object] | None = None
    ignore_env: tuple[str, ...] = ()
    join: bool = True
    lock: tuple[str, ...] = ()
    slots: int | None = None
    wait: float = 600
    timeout: float | None = None
    port: int | None = None
    learn: bool = True
    pass_env: tuple[str, ...] | None = None


def _text(value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("text that is not empty")
    return value


def _texts(value: object) -> tuple[str, ...]:
    try:
        return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))
    except ValueError:
        raise ValueError("text or a list of texts, none of them empty") from None


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _reuse(value: object) -> float:
    return HOUR * value if isinstance(value, bool) else parse_duration(value)


def _timeout(value: object) -> float:
    if seconds := parse_duration(value):
        return seconds
    raise ValueError("longer than zero")


def _key(value: object) -> object:
    return value if callable(value) else _text(value)


def _count(value: object) -> int:
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or not 0 < value < 65536:
        raise ValueError("a whole number from 1 to 65535")
    return value


# Each option's check, the name of its flag's value (none for a switch), and its help.
_SPECS: dict[str, tuple[Callable[[object], object], str, str]] = {
    "name": (_text, "NAME", "calls of one name take turns if they may have effects"),
    "reuse": (_reuse, "", "replay a pass for an hour, or for as long as --reuse=7d says"),
    "reuse_failures": (_switch, "", "replay failures too"),
    "inputs": (_texts, "PATH", "files, folders or globs that count (default: the worktree)"),
    "exclude": (_texts, "PATH", "files, folders or globs that do not count"),
    "outputs": (_texts, "PATH", "what the task builds, to be restored; turns reuse on"),
    "key": (_key, "COMMAND", "a shell command whose output counts"),
    "ignore_env": (_texts, "GLOB", "variables that do not count; !NAME counts one again"),
    "pass_env": (_texts, "GLOB", "give it only these variables and a few basic ones"),
    "join": (_switch, "", "every call runs, one at a time"),
    "lock": (_texts, "NAME", "hold [worktree:|repo:|team:]NAME[:shared] for the flight"),
    "slots": (_count, "N", "most flights at once across the repository's worktrees"),
    "wait": (parse_duration, "TIME", "longest wait while the queue stands still (default: 10m)"),
    "timeout": (_timeout, "TIME", "longest flight"),
    "port": (_count, "PORT", "the task is a server on this port, started once"),
    "learn": (_switch, "", "assume that it reads the whole worktree, and do not trace it"),
}
_FLAGS = {
    ("--no-" if Options._field_defaults[name] is True else "--") + name.replace("_", "-"): name
    for name in _SPECS
}


def parse_options(values: Mapping[str, object], where: str) -> Options:
    """Check options as a user wrote them. `where` starts any message about them."""
    checked: dict[str, Any] = {}
    for written, value in values.items():
        name = written.replace("-", "_")
        if name not in _SPECS:
            raise UsageError(f"{where}: unknown option {written}; {suggest(name, _SPECS)}")
        try:
            if value is not None:
                checked[name] = _SPECS[name][0](value)
        except ValueError as wanted:
            raise UsageError(f"{where}: {written} must be {wanted}, not {value!r}") from None
    if checked.get("outputs") or checked.get("reuse_failures"):
        checked.setdefault("reuse", HOUR)
    options = Options(**checked)
    for lock in options.lock:
        if hint := near_miss(lock):
            raise UsageError(f"{where}: lock {lock!r} would not exclude what it means to; {hint}")
    if options.reuse and not options.join:
        raise UsageError(f"{where}: with join off every call runs, so reuse and outputs must go")
    if options.port and (options.reuse or not options.join):
        raise UsageError(f"{where}: a server is started once, so port takes no reuse or join")
    return options


def parse_flags(words: Sequence[str], where: str) -> tuple[dict[str, object], list[str]]:
    """Read the leading flags into values for `parse_options`. Also returns the words left.

    `--fresh` belongs to a call and not to a task, so the caller takes `fresh` out of the values.
    """
    values: dict[str, Any] = {}
    rest = list(words)
    while rest and rest[0].startswith("-") and rest[0] != "--":
        flag, has_value, value = rest.pop(0).partition("=")
        name = "fresh" if flag == "--fresh" else _FLAGS.get(flag)
        if name is None:
            hint = suggest(flag, [*_FLAGS, "--fresh"])
            raise UsageError(f"{where}: unknown option {flag}; {hint}")
        check, placeholder, _ = _SPECS.get(name, (_switch, "", ""))
        if check is _switch and has_value:
            raise UsageError(f"{where}: {flag} takes no value")
        if placeholder and not has_value:
            if not rest or rest[0].startswith("--"):
                raise UsageError(f"{where}: {flag} needs a value, as in {flag} {placeholder}")
            value = rest.pop(0)
        if check is _texts:
            values.setdefault(name, []).append(value)
        else:
            values[name] = value if placeholder or has_value else not flag.startswith("--no-")
    return values, rest


def flag_help() -> str:
    rows = [(f"{flag} {_SPECS[name][1]}", _SPECS[name][2]) for flag, name in _FLAGS.items()]
    rows.append(("--fresh", "skip reuse this time"))
    return "\n".join(f"  {flag:<19} {text}" for flag, text in rows)
