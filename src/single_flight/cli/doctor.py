"""`single-flight doctor`"""

from single_flight.cli.report import Parser, print_json
from single_flight.reports.doctor import examine
from single_flight.reports.draw import show
from single_flight.reports.learning import learning_here
from single_flight.reports.tasks import look
from single_flight.reports.views import findings_view

FOUND = 1


def main(words: list[str]) -> int:
    """Find what slows the machine or keeps callers from sharing. It only reports."""
    flags = Parser("doctor", main.__doc__, "--json").parse_args(words)
    workspace = look()
    findings, tracing = examine(workspace), learning_here(workspace)
    if flags.json:
        print_json({"findings": findings, "tracing": tracing})
    else:
        show(findings_view(findings, tracing))
    return FOUND if findings else 0
