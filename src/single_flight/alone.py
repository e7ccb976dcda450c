"""The third question: with the turn in hand, start a flight."""

import contextlib
import os
from collections.abc import Iterator

from single_flight import state
from single_flight.errors import NoTurn, NoVerdict, suggest
from single_flight.flights.join import flying_elsewhere, pointer
from single_flight.flights.launch import Launch
from single_flight.flights.lead import lead_command, lead_function
from single_flight.flights.servers import refuse_taken_port
from single_flight.keys.assumed import AssumedReads
from single_flight.keys.key import GIT, Key
from single_flight.keys.listing import largest_ignored
from single_flight.keys.loaded import edited_since_import
from single_flight.keys.programs import Programs
from single_flight.landing import Lander, recheck_state
from single_flight.locks.turn import Turn
from single_flight.model import Call, Command, Function, Outcome
from single_flight.results import last, store

_SLOW = 20_000


def run_alone(call: Call, key: Key, turn: Turn) -> Outcome | None:
    work, progress = call.work, call.progress
    private = call.unshared
    if isinstance(work, Command):
        _require_program(call, work.argv[0])
    elif not private and (edited := edited_since_import(call)):
        private = f"{edited} was edited after this process had loaded it"
    if call.options.port:
        refuse_taken_port(call, turn.ticket, call.options.port)
    comparison = last.Comparison(call, key)
    progress.reason = comparison.why_it_runs()
    before = last.read_last(call.site, call.task.name)
    sources = before.sources if before else ()
    reads = AssumedReads(call, key, GIT in sources) if key.call else None
    lander = Lander(call, key, private, comparison.varied(), reads)
    # Another worktree would follow such a flight only to find that it must run for itself.
    stays_here = private or sources or (reads and (reads.known or reads.hints.writes_reports))
    path = None if stays_here else pointer(call, key)
    with _one_worktree_at_a_time(call, path):
        if path and (flying_elsewhere(call, key) or store.stored_since(call, key, progress.looked)):
            return None
        if lost := turn.keep():  # Reading the key again may have taken long.
            raise NoTurn(f"{call.task.name} lost its {lost}, so nothing ran (exit 75)")
        launch = Launch(call, key, turn, private, reads)
        if path:
            state.save(path, {"flight": launch.flight.path})
    with contextlib.closing(launch):
        progress.how, progress.flight = "ran", launch.flight.id
        progress.passed_over.add(launch.flight.id)
        last.note_start(call)
        call.say(f"running {call.task.name}: {progress.reason}")
        if key.files and (largest := largest_ignored(key.files.listing))[0] > _SLOW:
            call.say(
                f"git ignores {largest[1]}, whose {largest[0]:,} files slow every call; "
                "add it to exclude if the task does not read it"
            )
        if isinstance(work, Command):
            return lead_command(launch, work, lander.land)
        checked = Function(lambda: recheck_state(call, key, work.run()))
        with reads.trace.exported() if reads else contextlib.nullcontext():
            return lead_function(launch, checked, lander.land)


@contextlib.contextmanager
def _one_worktree_at_a_time(call: Call, pointer: str | None) -> Iterator[None]:
    """Of equal worktrees that get their turns together, one starts and the others find it."""
    if not pointer:
        yield
        return
    with contextlib.closing(call.site.latch(f"{os.path.dirname(pointer)}/lock")) as gate:
        try:
            with contextlib.suppress(OSError):  # Its holder may be suspended, so not for ever.
                gate.take_within(10)
            yield
        finally:
            gate.release()


def _require_program(call: Call, program: str) -> None:
    """Asked only now, since the install that we waited for may have brought it."""
    programs = Programs(call, call.env.get("PATH", os.defpath))
    if programs.resolve(program):
        return
    where, names = call.task.origin or "run", programs.names()
    if program in names or (
        os.path.dirname(program) and os.path.exists(os.path.join(call.folder, program))
    ):
        raise NoVerdict(f"{where}: {program} is not a program that can be run", 126)
    hint = suggest(program, names)
    hint = f"; {hint}" if hint.startswith("did you mean") else ""
    if " " in program or "=" in program or program in ("cd", "source", "export"):
        hint = "; a line for the shell needs sh -c, or a command in the config that is a string"
    raise NoVerdict(f"{where}: no program {program}{hint}", 127)
