"""Takes a call from its host to the protocol, and says how it ended."""

import contextlib
import time

from single_flight import protocol, registry
from single_flight.config import Config, load_config
from single_flight.console import STDOUT, Console
from single_flight.errors import NoVerdict, UsageError, suggest
from single_flight.flights.flight import attending
from single_flight.keys.key import KeyReader
from single_flight.latch import Latch
from single_flight.model import FINISHED, LOST, UNSTARTED, Call, Event, Outcome
from single_flight.site import Site
from single_flight.system import stdin
from single_flight.worktree import find_root


def open_site(
    folder: str, declared_in: str | None = None, config: Config | None = None, create: bool = True
) -> Site:
    """The worktree around a folder, with the latches that its config asks for."""
    settings = config or load_config(folder)
    provide = registry.hooks().single_flight_latch

    def latch(address: str, locks: str = settings.locks) -> Latch:
        found: Latch | None = provide(config=settings._replace(locks=locks), address=address)
        if found is None and address.startswith("team:"):
            raise UsageError(f"no plugin provides lock {address}, so nothing ran")
        if found is None:
            hint = suggest(settings.locks, ["kernel", "directory"])
            raise UsageError(f"config: no plugin provides locks = {settings.locks!r}; {hint}")
        return found

    return Site(find_root(folder, declared_in or folder), settings, latch, create)


def perform(call: Call, config: Config | None = None) -> Outcome:
    """Answer a call, and deliver its output. Raises `NoVerdict` unless it passed or failed."""
    stdin.open_standard_streams()
    hook = registry.hooks()
    call.site = open_site(call.folder, call.task.folder, config)
    call.keys = KeyReader(call, hook)
    call.console = Console()
    # With `reuse`, a flight that leaves its input unread may answer a call that has some.
    has_data = not call.options.reuse and stdin.input_state() == stdin.DATA
    if not call.unshared and (has_data or stdin.host_holds_input()):
        call.unshared = "it has data on standard input"
    outcome = None
    restore_modes = stdin.terminal_restorer()
    with contextlib.closing(call.console):
        try:
            with attending(call):
                outcome = protocol.decide(call, hook)
            whole = call.console.finish_output()
        finally:
            if not outcome or outcome.ending != FINISHED:  # The task had no chance to tidy up.
                call.console.reset_terminal()
                if call.console.terminal(STDOUT) is not None:  # Else a pager may have set them.
                    restore_modes()
            hook.single_flight_observe(call=call, event=_event(call, outcome))
        if outcome.ending == UNSTARTED:
            raise NoVerdict(f"cannot run {outcome.why}", outcome.status)
        if outcome.ending != FINISHED:
            call.console.end_line()
            how = outcome.why if outcome.why.startswith("timed") else f"was {outcome.why}"
            message = f"{call.task.name} {how}, so it has no verdict (exit {outcome.status})"
            if outcome.ending == LOST and not call.options.reuse:
                message += "; it was not run again, so see what it has done before you retry"
            raise NoVerdict(message, outcome.status)
        if not whole:
            message = (
                f"{call.task.name} {outcome.verdict}, but standard output also holds part of an "
                "earlier flight's; discard it and call again"
            )
            if outcome.passed:
                call.console.end_line()
                raise NoVerdict(f"{message} (exit 74)", 74)
            call.say(message)
        if call.options.reuse and not call.unshared and outcome.why_unstored:
            call.say(f"{call.task.name} {outcome.verdict}, not stored: {outcome.why_unstored}")
    return outcome


def _event(call: Call, outcome: Outcome | None) -> Event:
    progress, cost = call.progress, outcome or Outcome()
    return Event(
        kind="call",
        task=call.task.name,
        worktree=call.site.root,
        start=call.arrived,
        seconds=time.time() - call.arrived,
        verdict=outcome.verdict if outcome else "left",
        flight=progress.flight,
        how=progress.how,
        waited=progress.waited,
        reason=progress.reason if progress.how == "ran" else "",
        cost=cost.seconds,
        cpu=cost.cpu,
        reuse=bool(call.options.reuse),
    )
