"""`single-flight stats`"""

import datetime
import gc
import json
import time

from single_flight.cli.report import Parser, print_json, say
from single_flight.history.events import read_history
from single_flight.model.errors import UsageError
from single_flight.model.units import parse_duration
from single_flight.reports.stats import add_up
from single_flight.reports.tasks import look
from single_flight.reports.trace import trace
lazy from single_flight.reports.charts import stats_view
lazy from single_flight.reports.draw import open_console, show


def main(words: list[str]) -> int:
    """Show what sharing has saved in this repository, task by task, and the worst herd."""
    parser = Parser("stats", main.__doc__, "--since 2h --trace /tmp/trace.json")
    parser.add_argument("--since", metavar="TIME", help="a duration such as 2h or 7d, or a date")
    parser.add_argument("--trace", metavar="FILE", help="also write a trace that Perfetto opens")
    flags = parser.parse_args(words)
    since = None if flags.since is None else _moment(flags.since)
    gc.disable()  # History has no cycles, and looking for them would double the time.
    events = read_history(look(), since or 0)
    stats = add_up(events, since)
    if flags.trace is not None:
        with open(flags.trace, "w", encoding="ascii") as file:
            file.write(json.dumps(trace(events)))
        say(f"wrote {flags.trace}; open it at https://ui.perfetto.dev")
    if flags.json:
        print_json(stats)
    else:
        console = open_console()
        show(stats_view(stats, events, console.width), console)
    return 0


def _moment(text: str) -> float:
    try:
        return time.time() - parse_duration(text)
    except ValueError as wanted:
        try:
            return datetime.datetime.fromisoformat(text).timestamp()
        except ValueError:
            message = f'stats: --since must be {wanted}, or a date such as "2030-01-31"'
            raise UsageError(f"{message}, not {text!r}") from None
