"""Tasks with a `port`: started once, however many ask."""

import contextlib
import itertools
import re
import time
from collections.abc import Sequence
lazy import socket

from single_flight.flights.flight import CANCEL, ENDED, UP, Flight, flights_of
from single_flight.locks.queue import Obstacle
from single_flight.locks.tickets import HOLDING, Ticket, look_up, read_queue
from single_flight.locks.waiting import Waiting
from single_flight.model.call import Call
from single_flight.model.errors import SingleFlightError
from single_flight.model.outcome import Outcome
from single_flight.output.console import Console
from single_flight.workspace.folders import Workspace
lazy from single_flight.system.processes import listener

PORT_TAKEN = 126
_NAP = 0.1


def on_own_port(call: Call, argv: Sequence[str]) -> Call:
    """The call with the port that its command asks for. Servers obey the last such flag."""
    pairs = itertools.pairwise(["", *argv])
    line = " ".join(word for before, word in pairs if " " not in word or before in ("-c", "/c"))
    *earlier, asked = (_ports(command, call.options.port) for command in re.split("[;&|]", line))
    # In `web --port 3000 & api --port 4000`, the declared port says which server is meant.
    if not asked or any(call.options.port in ports for ports in earlier):
        return call
    return call._replace(task=call.task._replace(options=call.options._replace(port=asked[-1])))


def _ports(command: str, declared: int | None) -> list[int]:
    """`-p` has many meanings, so it counts only in a command that also names the declared port."""
    found = re.findall(r"(?<!\S)(--port|-p)[ =](\d{1,5})(?!\S)", command)
    flags = ("--port", "-p") if any(int(port) == declared for _, port in found) else ("--port",)
    return [int(port) for flag, port in found if flag in flags and 0 < int(port) < 65536]


def answers(port: int) -> bool:
    # Looking up "localhost" can crash a forked process on macOS.
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        with contextlib.suppress(OSError), socket.socket(family) as link:  # Sandboxes refuse too.
            link.settimeout(0.5)
            link.connect((address, port))
            return True
    return False


def is_our_server(call: Call, flight: Flight) -> bool:
    server = _is_wanted(flight) and look_up(flight.workspace, flight.ticket)[0]
    if server and server.port and server.port != call.options.port:
        raise SingleFlightError(
            f"{call.task.name} cannot start: it already runs on port {server.port} "
            f"(pid {server.pid}); stop that, or give this server another name",
            PORT_TAKEN,
        )
    return bool(server and server.port)


def refuse_taken_port(
    call: Call, workspace: Workspace, console: Console, me: Ticket, port: int
) -> None:
    waiting = Waiting(console, call.options.wait)
    while (rival := _rival(workspace, me)) and _is_stopping(workspace, rival):
        waiting.report(Obstacle(f"port {port}", [rival]))
        time.sleep(_NAP)
    if rival:
        if rival.id in me.inside:
            return
        owner = f"{rival.task} (pid {rival.pid} in {rival.worktree})"
    elif answers(port):
        owner = listener(port)
    else:
        return
    raise SingleFlightError(
        f"{call.task.name} cannot start: port {port} is held by {owner}; stop that, or use another",
        PORT_TAKEN,
    )


def wait_until_up(call: Call, console: Console, flight: Flight) -> Outcome | None:
    name, port = call.task.name, call.options.port
    server = look_up(flight.workspace, flight.ticket)[0]
    waiting = Waiting(console, call.options.wait)
    while server and _is_wanted(flight):
        if flight.has(UP):
            console.say(f"joined {name}: it is already up at http://localhost:{port}")
            return Outcome()
        waiting.report(Obstacle(f"{name} to answer on port {port}", [server]))
        time.sleep(_NAP)
    return None


def _is_wanted(flight: Flight) -> bool:
    """A server whose caller has gone may still answer, but its keeper is about to stop it."""
    over = flight.has(ENDED) or flight.has(CANCEL) or not flight.is_live()
    return not over and any(flight.presences().values())


def _rival(workspace: Workspace, me: Ticket) -> Ticket | None:
    """The first server to have had its turn for our port, unless that is us."""
    servers = [t for t in read_queue(workspace)[0] if t.port == me.port and t.state == HOLDING]
    first = min(servers, key=lambda ticket: ticket.since, default=me)
    return first if first.id != me.id else None


def _is_stopping(workspace: Workspace, server: Ticket) -> bool:
    with contextlib.suppress(OSError):  # Its worktree may have been deleted.
        flights = flights_of(
            Workspace(server.worktree, workspace.config, workspace.latch), server.task
        )
        return any(flight.ticket == server.id and not _is_wanted(flight) for flight, _ in flights)
    return False
