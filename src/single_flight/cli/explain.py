"""`single-flight explain`"""

from single_flight.cli.report import Parser, print_json
from single_flight.cli.run import configured
from single_flight.history.last import read_outlines
from single_flight.model.errors import UsageError
from single_flight.reports.draw import show
from single_flight.reports.explain import call_like, explain, identity_parts
from single_flight.reports.tasks import find_task, look
from single_flight.reports.views import explanation_view


def main(words: list[str]) -> int:
    """Say what a call would do now, and what differs from its last flight. Nothing runs."""
    parser = Parser("explain", main.__doc__, "typecheck")
    parser.usage = "%(prog)s [-h] [--json] [--reads | --identity] NAME [-- ARGUMENT...]"
    parser.add_argument("name", metavar="NAME", help="a task, as `run` and `status` name it")
    parser.add_argument("--reads", action="store_true", help="list what its last flight read")
    parser.add_argument("--identity", action="store_true", help="list its parts, for diff")
    cut = words.index("--") if "--" in words else len(words)
    flags = parser.parse_args(words[:cut])
    workspace, outline = look(), None
    if flags.name in workspace.config.tasks:
        call = configured(workspace.config, flags.name, words[cut:])
    elif words[cut:]:
        raise UsageError(f"explain: {flags.name} is not in the config, so it takes no arguments")
    elif outline := read_outlines(workspace).get(find_task(workspace, flags.name)):
        call = call_like(outline)
    else:
        raise UsageError(f"explain: {flags.name} has had no flight in {workspace.root} yet")
    if flags.identity:
        parts = identity_parts(call, workspace, outline)
        print_json(parts) if flags.json else print(*map(": ".join, parts.items()), sep="\n")
        return 0
    found = explain(call, workspace, outline, flags.reads)
    print_json(found) if flags.json else show(explanation_view(found))
    return 0
