"""`single-flight cancel`"""

import time

from single_flight.cli.report import Parser, print_json, say
from single_flight.flights.flight import CANCEL
from single_flight.history.last import read_last
from single_flight.locks.tickets import HOLDING, read_queue
from single_flight.model.errors import SingleFlightError
from single_flight.model.outcome import CANCELLED
from single_flight.reports.tasks import find_task, live_flight, look

_PATIENCE = 30.0


def main(words: list[str]) -> int:
    """Stop a task's flight in this worktree. Its callers are told, and nothing is stored."""
    parser = Parser("cancel", main.__doc__, "typecheck")
    parser.add_argument("name", metavar="NAME", help="a task, as `run` and `status` name it")
    flags = parser.parse_args(words)
    workspace = look()
    name = find_task(workspace, flags.name)
    tickets = [ticket for ticket in read_queue(workspace)[0] if ticket.task == name]
    if not (flight := live_flight(workspace, name)):
        others = {t.worktree for t in tickets if t.state == HOLDING} - {workspace.root}
        hint = f"; to stop the one in {min(others)}, cancel it there" if others else ""
        raise SingleFlightError(f"{name} has no flight in {workspace.root}{hint}")
    callers = sum(flight.presences().values())
    queued = sum(t.state != HOLDING and t.worktree == workspace.root for t in tickets)
    if not flight.mark(CANCEL):
        raise SingleFlightError(f"cannot cancel {name}: {flight.file(CANCEL)} cannot be written")
    deadline = time.monotonic() + _PATIENCE
    while flight.is_live():
        if time.monotonic() > deadline:
            raise SingleFlightError(
                f"{name} is told to stop and has yet to; see single-flight status", 75
            )
        time.sleep(0.02)
    last = read_last(workspace, name)
    verdict = last.verdict if last and last.flight == flight.id else CANCELLED
    if flags.json:
        print_json({"task": name, "verdict": verdict, "callers": callers, "queued": queued})
    elif verdict != CANCELLED:
        say(f"{name} ended before it could be cancelled: {verdict}")
    else:
        more = f"; {queued} in the queue will start it again" if queued else ""
        say(f"cancelled {name}, and told {callers} caller{'s' * (callers != 1)}{more}")
    return 0
