"""The built-in answer to the second question: the task's flights, here and in other worktrees."""

from collections.abc import Iterator

from single_flight.flights.flight import HEADER, flights_of
from single_flight.hookspecs import hookimpl
from single_flight.model.call import Call
from single_flight.model.key import Key
from single_flight.model.result import Running
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace


@hookimpl(trylast=True)
def single_flight_join(call: Call, key: Key, workspace: Workspace) -> list[Running]:
    here = flights_of(workspace, call.task.name)
    # A server outlives `git clean`, which takes its header, and is known by its ticket.
    found = [Running(flight.path) for flight, files in here if HEADER in files or call.options.port]
    return [*found, *_announced(workspace, key)] if call.options.reuse else found


def announcement(workspace: Workspace, key: Key, flight: str) -> str:
    """The file that names a flight to callers in other worktrees."""
    return f"{workspace.cache}/flying/{key.identity}-{flight}"


def _announced(workspace: Workspace, key: Key) -> Iterator[Running]:
    for name in state.names(f"{workspace.cache}/flying") if workspace.cache else ():
        if name.startswith(key.identity) and (
            record := state.load(f"{workspace.cache}/flying/{name}")
        ):
            yield Running(record["flight"])
