"""`single-flight status`"""

import sys
import time

lazy from rich.live import Live

from single_flight.cli.report import Parser, print_json
from single_flight.reports.draw import show
from single_flight.reports.status import read_status
from single_flight.reports.tasks import look
from single_flight.reports.views import status_view
from single_flight.workspace.folders import Workspace

_INTERVAL = 1.0


def main(words: list[str]) -> int:
    """Show the machine's flights, their followers, the queue and who holds each lock."""
    parser = Parser("status", main.__doc__, "--watch")
    parser.add_argument("--watch", action="store_true", help="look every second, until Ctrl-C")
    flags = parser.parse_args(words)
    workspace = look()
    if flags.watch and not flags.json and sys.stdout.isatty():
        _watch(workspace)
    while True:
        status = read_status(workspace)
        print_json(status) if flags.json else show(status_view(status))
        if not flags.watch:
            return 0
        time.sleep(_INTERVAL)
        if not flags.json:
            print()


def _watch(workspace: Workspace) -> None:
    with Live(auto_refresh=False) as live:
        while True:
            live.update(status_view(read_status(workspace)), refresh=True)
            time.sleep(_INTERVAL)
