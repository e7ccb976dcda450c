"""`single-flight log`"""

import time

from single_flight.cli.report import Parser, print_json, say
from single_flight.history.last import read_last
from single_flight.model.errors import SingleFlightError
from single_flight.model.units import show_duration
from single_flight.reports.output import RUNNING, show_flight, show_last
from single_flight.reports.tasks import find_task, live_flight, look


def main(words: list[str]) -> int:
    """Print the output of a task's current flight, or else of its last."""
    parser = Parser("log", main.__doc__, "typecheck -f")
    parser.add_argument("name", metavar="NAME", help="a task, as `run` and `status` name it")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the flight ends")
    flags = parser.parse_args(words)
    workspace = look()
    name = find_task(workspace, flags.name)
    pieces: list[str] = []
    show = pieces.append if flags.json else _print
    flight = live_flight(workspace, name)
    verdict, when = flight and show_flight(flight, show, flags.follow), ""
    if not verdict and flight and flight.is_live():
        raise SingleFlightError(f"{name} is running, but its log has been deleted")
    if not verdict:
        if not (last := read_last(workspace, name)):
            raise SingleFlightError(f"{name} has had no flight in {workspace.root}")
        verdict, when = last.verdict, f", {show_duration(time.time() - last.ended)} ago"
        if not show_last(workspace, last, show):
            raise SingleFlightError(f"the last output of {name} ({verdict}{when}) is not kept")
    if flags.json:
        print_json({"task": name, "verdict": verdict, "output": "".join(pieces)})
    elif verdict == RUNNING:
        say(f"{name} is still running; add -f to follow it")
    else:
        say(f"{name}: {verdict}{when}")
    return 0


def _print(text: str) -> None:
    print(text, end="", flush=True)
