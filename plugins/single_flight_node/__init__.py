"""npm, pnpm, Yarn, bun and TypeScript. Every call imports this, so each job loads when needed."""

import os
import re
from collections.abc import Mapping, Sequence

from single_flight import api
lazy from single_flight_node.environment import normalise
lazy from single_flight_node.installed import installed_packages
lazy from single_flight_node.kills import signal_behind
lazy from single_flight_node.scripts import script_around, script_run_by
lazy from single_flight_node.sources import inputs_of

MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SCRIPT_NAMES = ("npm_lifecycle_event", "NODE_RUN_SCRIPT_NAME")


@api.hookimpl
def single_flight_packages(call: api.Call) -> api.Facts | None:
    above = api.ancestors(call.folder)
    folders = dict.fromkeys([*above, *map(os.path.dirname, call.keys.find("package.json"))])
    paths = (
        os.path.join(folder, name) for folder in folders for name in ("node_modules", ".pnp.cjs")
    )
    places = [path for path in paths if os.access(path, os.F_OK)]
    return installed_packages(call, places) if places else None


@api.hookimpl
def single_flight_environment(env: dict[str, str]) -> None:
    env.pop("NX_INVOCATION_ANCESTOR_PIDS", None)
    if "npm_config_user_agent" in env or "NODE_RUN_SCRIPT_NAME" in env:
        normalise(env)


@api.hookimpl
def single_flight_name(argv: Sequence[str], env: Mapping[str, str]) -> str | None:
    program, *words = api.innermost(list(argv))
    if (manager := api.program_name(program)) in MANAGERS:
        return script_run_by(manager, words)
    return script_around(argv, env) if _in_a_script(env) else None


@api.hookimpl
def single_flight_inputs(call: api.Call, entry: str) -> list[str] | None:
    if not entry.startswith("tsconfig:"):
        return None
    path = os.path.normpath(os.path.join(call.task.folder, entry.removeprefix("tsconfig:")))
    return call.keys.memoize(["tsconfig 2", path], lambda m: inputs_of(path, call.root, m))


@api.hookimpl
def single_flight_killed(tail: bytes) -> int | None:
    return signal_behind(tail)


@api.hookimpl
def single_flight_reuse(call: api.Call) -> api.Miss | None:
    """`node --run` exits 1 when its script is killed, or even 0, so no result of it is replayed."""
    why = "node --run hides a kill; wrap the command inside the script"
    return api.Miss("node --run", [why]) if _uses_node_run(call) else None


def _uses_node_run(call: api.Call) -> bool:
    line = " ".join(_words(call))
    return "--run" in line and bool(re.search(r"\bnode(\.exe)? (-\S+ )*--run\b", line))


def _in_a_script(env: Mapping[str, str]) -> bool:
    return any(name in env for name in _SCRIPT_NAMES)


def _words(call: api.Call) -> list[str]:
    return " ".join(call.work.argv).split() if isinstance(call.work, api.Command) else []
