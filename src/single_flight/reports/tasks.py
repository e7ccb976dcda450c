"""Finds the worktree, the task and the flight that a report is about."""

import os

from single_flight.engine.context import open_workspace
from single_flight.flights.flight import Flight, flights_of
from single_flight.frontends.command import in_folder
from single_flight.history.last import read_outlines
from single_flight.locks.tickets import read_queue
from single_flight.model.errors import UsageError, suggest
from single_flight.workspace.folders import Workspace


def here() -> str:
    return os.path.realpath(os.getcwd())


def look() -> Workspace:
    """The current worktree, with no state folder made just for the look."""
    return open_workspace(here(), create=False)


def find_task(workspace: Workspace, word: str) -> str:
    """The name of the task that a word stands for, in the config or in the current folder."""
    if configured := workspace.config.tasks.get(word):
        return str(configured.values.get("name", word))
    known = {*read_outlines(workspace), *(ticket.task for ticket in read_queue(workspace)[0])}
    for name in (in_folder(word, here()), word):
        if name in known:
            return name
    known.update(workspace.config.tasks)
    hint = suggest(word, known) if known else "a task is known once it is configured or has run"
    raise UsageError(f"unknown task {word} in {workspace.root}; {hint}")


def live_flight(workspace: Workspace, name: str) -> Flight | None:
    found = [flight for flight, _ in flights_of(workspace, name) if flight.is_live()]
    return found[-1] if found else None
