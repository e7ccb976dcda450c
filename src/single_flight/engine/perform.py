"""Takes a call from its host to the protocol, and says how it ended."""

import contextlib

from single_flight.engine.context import open_context, prepared
from single_flight.engine.session import Session
from single_flight.flights.flight import attending
from single_flight.keys.conduct import endless_word
from single_flight.model.call import Call
from single_flight.model.errors import NoVerdict
from single_flight.model.outcome import FINISHED, LOST, UNSTARTED, VOID, Outcome
from single_flight.output.console import STDOUT, Console
from single_flight.system import stdin
from single_flight.workspace.folders import Workspace


def runs_plainly(call: Call) -> bool:
    """Whether it is a watcher or a debugger, which would hold its locks for ever. It says so."""
    if word := endless_word(call):
        with contextlib.closing(Console()) as console:
            console.say(f"running {call.task.name} with no lock, as {word} may never end")
    return bool(word)


def perform(call: Call, workspace: Workspace) -> tuple[Outcome, bool]:
    """Answer a call and deliver its output. Also says whether the call ran the work itself.

    Raises `NoVerdict` unless it passed or failed.
    """
    outcome = None
    restore_modes = stdin.terminal_restorer()
    with contextlib.closing(Console()) as console:
        call = prepared(call, console.say)
        # With `reuse`, a flight that leaves its input unread may answer a call that has some.
        has_data = not call.options.reuse and stdin.input_state() == stdin.DATA
        if not call.unshared and (has_data or stdin.host_holds_input()):
            call = call._replace(unshared="it has data on standard input")
        context = open_context(call, workspace, console.say)
        session = Session(context, console)
        try:
            with attending(workspace, call.task.name):
                outcome = session.perform()
            whole = console.finish_output()
        finally:
            if not outcome or outcome.ending != FINISHED:  # The task had no chance to tidy up.
                console.reset_terminal()
                if console.terminal(STDOUT) is not None:  # Otherwise a pager may have set them.
                    restore_modes()
            with context.surviving("an observer"):
                event = session.event(outcome)
                context.hook.single_flight_observe(
                    call=context.call, event=event, workspace=workspace
                )
        _tell(call, console, outcome, whole)
    return outcome, session.how == "ran"


def _tell(call: Call, console: Console, outcome: Outcome, whole: bool) -> None:
    name = call.task.name
    if outcome.ending == UNSTARTED:
        raise NoVerdict(f"cannot run {outcome.why}", outcome.status)
    if outcome.ending != FINISHED:
        console.end_line()
        how = outcome.why if outcome.why.startswith("timed") else f"was {outcome.why}"
        message = f"{name} {how}, so it has no verdict (exit {outcome.status})"
        if outcome.ending == LOST and not call.options.reuse:
            message += "; it was not run again, so see what it has done before you retry"
        if outcome.ending == VOID:
            message += "; call again, and it runs untraced"
        raise NoVerdict(message, outcome.status)
    if not whole:
        message = (
            f"{name} {outcome.verdict}, but standard output also holds part of an "
            "earlier flight's; discard it and call again"
        )
        if outcome.passed:
            console.end_line()
            raise NoVerdict(f"{message} (exit 74)", 74)
        console.say(message)
    if call.options.reuse and not call.unshared and outcome.why_unstored:
        console.say(f"{name} {outcome.verdict}, not stored: {outcome.why_unstored}")
