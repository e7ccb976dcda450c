"""What `doctor` finds among the machine's processes and memory.

A heavy process has 256 MiB of memory, or 2 seconds of CPU time at 5% of a core or more. Only the
user's own processes count, and a sandbox may hide some. Findings from history go back one day.
"""

import os
import shlex
import time
from collections import defaultdict
from collections.abc import Iterator

from single_flight.frontends.command import command_name
from single_flight.locks.lineage import VARIABLE
from single_flight.locks.tickets import HOLDING, Ticket, read_queue
from single_flight.model.events import Finding
from single_flight.model.units import show_duration, show_size
from single_flight.reports.symptoms import starved
from single_flight.system import process_table, processes
from single_flight.system.paths import within
from single_flight.system.process_table import Process
from single_flight.workspace.folders import Workspace
from single_flight.workspace.worktree import git_folders, git_root

HEAVY_MEMORY = 256 << 20
HEAVY_CPU = 2.0
BUSY = 0.05  # Of one core, over a process's life. Copies that swap get little more.
LITTLE_ROOM = 256 << 20

# The callers themselves are meant to run many times over.
_AGENTS = {"claude", "codex", "copilot", "cursor-agent", "gemini", "opencode"}


def check_processes(workspace: Workspace) -> Iterator[Finding]:
    tickets, everyone = read_queue(workspace)[0], process_table.process_table(VARIABLE)
    members: dict[str, list[Process]] = defaultdict(list)
    strangers = []
    # A function's followers and its keeper have its leader's command line.
    callers = [everyone[ticket.pid].argv for ticket in tickets if ticket.pid in everyone]
    for process in everyone.values():
        above = {each.pid for each in process_table.ancestry(process, everyone)}
        inside = [t.id for t in tickets if t.id in process.marks or t.pid in above]
        for id in inside:
            members[id].append(process)
        if not inside and process.argv not in callers and _is_heavy(process):
            strangers.append(process)
    placed = [(process, root) for process in strangers if (root := _worktree(workspace, process))]
    yield from _duplicates(placed)
    for process, _ in placed:
        if process_table.is_orphan(process, everyone):
            yield Finding(
                "orphan",
                f"{_name(process)} (pid {process.pid} in {process.folder}) has outlived whatever "
                f"started it: {show_size(process.memory)}, {show_duration(process.age)} old",
                f"unless it is a daemon that you want, run `kill {process.pid}`",
            )
    for ticket in tickets:
        if ticket.state == HOLDING and ticket.family and (own := members[ticket.id]):
            yield from starved(ticket.task, time.time() - ticket.since, sum(p.cpu for p in own))
    yield from _memory(workspace, tickets)


def _is_heavy(process: Process) -> bool:
    if process.pid == os.getpid() or _AGENTS & set(map(os.path.basename, process.argv[:2])):
        return False
    return process.memory >= HEAVY_MEMORY or (process.own_cpu >= HEAVY_CPU and _is_busy(process))


def _is_busy(process: Process) -> bool:
    return process.own_cpu >= BUSY * process.age


def _worktree(workspace: Workspace, process: Process) -> str | None:
    """A process in no project, such as a browser, is none of our business."""
    here = (
        workspace.root != os.path.expanduser("~")
        and os.path.dirname(workspace.root) != workspace.root
    )
    inside = here and within(process.folder, workspace.root)
    return git_root(process.folder) or (workspace.root if inside else None)


def _name(process: Process) -> str:
    """Its arguments may hold a secret, so it is named as its task would be."""
    return command_name(process.argv, process.folder)


def _duplicates(placed: list[tuple[Process, str]]) -> Iterator[Finding]:
    by_command: dict[tuple[str, ...], list[Process]] = defaultdict(list)
    for process, root in placed:
        if _is_busy(process):
            words = (word.replace(root, "") for word in (process.folder, *process.argv))
            by_command[git_folders(root)[1], *words].append(process)
    for alike in by_command.values():
        # The workers of one command are in one process group.
        if (copies := len({process.group for process in alike})) > 1:
            name = _name(alike[0])
            pids = ", ".join(str(process.pid) for process in alike)
            memory = show_size(sum(process.memory for process in alike))
            yield Finding(
                "duplicate",
                f"{name} is running {copies} times outside single-flight, "
                f"in {memory} (pids {pids})",
                f"start it as `single-flight run --name {shlex.quote(name)} -- COMMAND`, "
                "and list it under [guard] in single-flight.toml",
            )


def _memory(workspace: Workspace, tickets: list[Ticket]) -> Iterator[Finding]:
    running = [ticket for ticket in tickets if ticket.state == HOLDING and not ticket.inside]
    used, budget = sum(ticket.memory for ticket in running), workspace.config.memory
    (available, total), room = processes.machine_memory(), processes.available_memory()
    if available < total / 10 or room < LITTLE_ROOM:
        problem = f"only {show_size(room)} of memory is available; flights use {show_size(used)}"
    elif budget is not None and used > budget:
        problem = f"flights use {show_size(used)} of memory, and may use {show_size(budget)}"
    else:
        return
    fix = "close what you can spare, and start heavy commands with `single-flight run`"
    if running:
        largest = max(running, key=lambda ticket: ticket.memory)
        fix = (
            f"give {largest.task} `slots = 1`, or stop it now with "
            f"`single-flight cancel {shlex.quote(largest.task)}` in {largest.worktree}"
        )
    yield Finding("memory", problem, fix)
