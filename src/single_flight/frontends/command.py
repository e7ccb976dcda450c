"""Calls whose work is a command: what they are named, and how a command line performs them."""

import errno
import os
import re
from collections.abc import Sequence

from single_flight.engine import registry
from single_flight.engine.context import open_workspace, prepared
from single_flight.engine.perform import perform, runs_plainly
from single_flight.keys import launchers
from single_flight.keys.programs import script_of
from single_flight.model.call import Call, Command
from single_flight.model.config import Config
from single_flight.model.errors import NoVerdict
from single_flight.system.paths import relative_path
from single_flight.system.signals import exit_on_hang_up
from single_flight.workspace import state
from single_flight.workspace.switches import disabled
from single_flight.workspace.worktree import find_root
lazy from single_flight.flights.servers import on_own_port
lazy from single_flight.system.plain import run_plainly

_DESCRIPTORS = ("/dev/fd/", "/dev/stdin", "/proc/self/fd/")


def run_command(call: Call, config: Config | None = None) -> int:
    """Perform a call as the whole purpose of this process, and return its exit status."""
    if call.options.port and isinstance(call.work, Command):
        call = on_own_port(call, call.work.argv)
    assert isinstance(call.work, Command)
    if disabled() or runs_plainly(call):
        env = call.env if disabled() else prepared(call, lambda _: None).env
        try:
            return run_plainly(call.work.argv, call.folder, env)
        except OSError as error:
            status = 127 if error.errno == errno.ENOENT else 126
            raise NoVerdict(f"cannot run {call.work.argv[0]}: {error.strerror}", status) from None
    if any(path in word for word in call.work.argv for path in _DESCRIPTORS):
        call = call._replace(
            unshared=call.unshared or "an argument names one of the caller's descriptors"
        )
    exit_on_hang_up()
    try:
        return perform(call, open_workspace(call.folder, call.task.folder, config))[0].status
    except SystemExit as signalled:
        return int(signalled.code or 0)


def command_name(argv: Sequence[str], folder: str) -> str:
    """A command's folder within the worktree, and its package script or program."""
    name = registry.hooks().single_flight_name(argv=argv, env=os.environ) or _program(argv)
    return in_folder(name, folder)


def in_folder(name: str, folder: str) -> str:
    place = relative_path(folder, find_root(folder, folder))
    return name if place == "." else f"{place}:{name}"


def _program(argv: Sequence[str]) -> str:
    first, *words = launchers.innermost(list(argv))
    program = launchers.program_family(first)
    if script := script_of(argv):
        if re.fullmatch(r"[\w./\\+-]{1,100}", script):
            return f"{program} {os.path.basename(script)}"
        # Code may hold a secret, and names are stored.
        word = re.match(r"\s*([\w./-]{1,40})\s", script)
        return " ".join([program, *(word.groups() if word else ()), state.digest(script)[:6]])
    if program in launchers.listed("package_managers"):
        return " ".join([program, *launchers.after_options(program, words)[:1]])
    return program
