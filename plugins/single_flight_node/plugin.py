"""The hooks. Every call imports this, so each job loads when needed."""

import os
import re
from collections.abc import Mapping, Sequence

from single_flight import api
from single_flight_node import TOOLS
lazy from single_flight_node.environment import normalise
lazy from single_flight_node.installed import installed_packages
lazy from single_flight_node.kills import signal_behind
lazy from single_flight_node.raced_installs import raced_installs
lazy from single_flight_node.scripts import script_around, script_run_by
lazy from single_flight_node.sources import inputs_of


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
    if (manager := api.program_name(program)) in TOOLS["package_managers"].split():
        return script_run_by(manager, words)
    in_a_script = "npm_lifecycle_event" in env or "NODE_RUN_SCRIPT_NAME" in env
    return script_around(argv, env) if in_a_script else None


@api.hookimpl
def single_flight_inputs(call: api.Call, entry: str) -> list[str] | None:
    if not entry.startswith("tsconfig:"):
        return None
    path = os.path.normpath(os.path.join(call.task.folder, entry.removeprefix("tsconfig:")))
    return call.keys.memoize(["tsconfig 2", path], lambda m: inputs_of(path, call.root, m))


@api.hookimpl
def single_flight_killed(tail: bytes) -> int | str | None:
    return signal_behind(tail)


@api.hookimpl
def single_flight_reuse(call: api.Call) -> api.Miss | None:
    """`node --run` exits 1 when its script is killed, or even 0, so no result of it is replayed."""
    line = " ".join(" ".join(call.work.argv).split()) if isinstance(call.work, api.Command) else ""
    if "--run" in line and re.search(r"\bnode(\.exe)? (-\S+ )*--run\b", line):
        why = "node --run hides a kill; wrap the command inside the script"
        return api.Miss("node --run", [why])
    return None


@api.hookimpl
def single_flight_findings(root: str, tails: Mapping[str, bytes]) -> list[api.Finding]:
    return [*raced_installs(root, tails)]
