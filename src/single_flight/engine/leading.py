"""The third question: with the turn in hand, start a flight and lead it."""

import contextlib
import os
from collections.abc import Callable, Iterator

from single_flight.engine.context import Context
from single_flight.engine.finishing import Finishing
from single_flight.engine.tracing import open_tracer
from single_flight.flights.finding import announcement
from single_flight.flights.flight import Header
from single_flight.flights.launch import Launch
from single_flight.flights.lead import lead_command, lead_function
from single_flight.flights.servers import refuse_taken_port
from single_flight.history import last
from single_flight.history.comparison import Comparison
from single_flight.keys.flight_reads import FlightReads
from single_flight.keys.generated import generated
from single_flight.keys.loaded import edited_since_import
from single_flight.keys.programs import Programs
from single_flight.keys.sources import GIT
from single_flight.locks.turn import Turn
from single_flight.model.call import Call, Command, Function
from single_flight.model.errors import NoTurn, NoVerdict, suggest
from single_flight.model.miss import Miss
from single_flight.model.outcome import Outcome
from single_flight.model.sources import Tracer
from single_flight.output.console import Console
from single_flight.tree.listing import largest_ignored
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
lazy from single_flight.engine.sharing import Upload

_SLOW = 20_000  # Files in one ignored folder.


class Leading:
    def __init__(self, context: Context, console: Console, turn: Turn, why: Miss) -> None:
        call, workspace, keys = context.call, context.workspace, context.keys
        self._context, self._console, self._turn = context, console, turn
        self._work = _work_for(context)
        self._private = call.unshared
        if isinstance(self._work, Command):
            _require_program(call, workspace, self._work.argv[0])
        elif not self._private and (edited := edited_since_import(call)):
            self._private = f"{edited} was edited after this process had loaded it"
        if call.options.port:
            refuse_taken_port(call, workspace, console, turn.ticket, call.options.port)
        self._last = Comparison(call, workspace, keys)
        self.why = self._last.why_it_runs(why)
        self._reads = None
        if keys.key.identity:
            self._reads = FlightReads(keys, workspace, console.files(), GIT in self._last.sources)
        self._tracer: Tracer | None = None
        self._untraced = ""
        self._undo = contextlib.ExitStack()

    def launch(self, defers: Callable[[], bool]) -> Launch | None:
        """Set the flight up, unless an equal worktree has just started or finished one."""
        call, workspace, key = self._context.call, self._context.workspace, self._context.keys.key
        reads = self._reads
        # Another worktree would follow such a flight only to find that it must run for itself.
        stays_here = not reads or self._private or self._last.sources or reads.is_local
        announced = bool(call.options.reuse and workspace.cache and not stays_here)
        with _one_at_a_time(workspace) if announced else contextlib.nullcontext():
            if announced and defers():
                if reads:
                    reads.git_trace.remove()
                return None
            self._start_tracer()
            if lost := self._turn.keep():  # Reading the key again may have taken long.
                raise NoTurn(f"{call.task.name} lost its {lost}, so nothing ran (exit 75)")
            header = Header(call.task.name, call.root, self._private, key.sandbox, key.call)
            manifest = reads.before.manifest().pack() if reads else []
            if reads:
                header = header._replace(stamp=reads.before.stamp, digest=reads.before.digest)
                header = header._replace(reads=reads.known, git=reads.git)
                written = generated(self._context.keys, self._last.touched())
                header = header._replace(generated=written)
            header = header._replace(landmarks=workspace.landmarks, traced=bool(self._tracer))
            launch = Launch(call, workspace, self._console, self._turn, header, manifest)
            self._undo.callback(launch.close)
            if announced:
                flight = launch.flight
                state.save(announcement(workspace, key, flight.id), {"flight": flight.path})
        return launch

    def lead(self, launch: Launch) -> Outcome:
        if not self._context.uploads_to:
            return self._fly(launch, None)
        with contextlib.closing(Upload(self._context, self._console, launch)) as upload:
            upload.send(outcome := self._fly(launch, upload))
        return outcome

    def _fly(self, launch: Launch, upload: Upload | None) -> Outcome:
        context, call, reads, work = self._context, self._context.call, self._reads, self._work
        varied = self._last.varied()
        finishing = Finishing(
            context, reads, self._tracer, self._private, varied, self._untraced, upload
        )
        last.note_start(call, context.workspace, context.keys.places())
        context.say(f"running {call.task.name}: {self.why}")
        if reads and (largest := largest_ignored(reads.before.files.listing))[0] > _SLOW:
            context.say(
                f"git ignores {largest[1]}, whose {largest[0]:,} files slow every call; "
                "add it to exclude if the task does not read it"
            )
        if isinstance(work, Command):
            variables = reads.git_trace.variables if reads else {}
            return lead_command(launch, work, variables, finishing, self._tracer)
        checked = work._replace(run=lambda: finishing.recheck_key(work.run()))
        with reads.git_trace.exported() if reads else contextlib.nullcontext():
            return lead_function(launch, checked, finishing, self._tracer)

    def close(self) -> None:
        self._undo.close()

    def _start_tracer(self) -> None:
        found = self._private or open_tracer(self._context)
        if isinstance(found, str):
            self._untraced = found
        else:
            self._tracer = found
            self._undo.callback(found.close)


def _work_for(context: Context) -> Command | Function:
    """A plugin's work must be of the call's own kind, as the host expects that kind's outcome."""
    call = context.call
    with context.surviving("a plugin's choice of work"):
        work: Command | Function | None
        work = context.hook.single_flight_run(call=call, key=context.keys.key)
        if work is None or work is call.work:
            return call.work
        if type(work) is not type(call.work):
            raise TypeError(f"it gave a {type(work).__name__}, not a {type(call.work).__name__}")
        if isinstance(work, Command) and (isinstance(work.argv, str) or not "".join(work.argv)):
            raise TypeError("a command's argv must be a list of words")
        return work
    return call.work


@contextlib.contextmanager
def _one_at_a_time(workspace: Workspace) -> Iterator[None]:
    """Of equal worktrees that get their turns together, one starts and the others find it."""
    with contextlib.closing(workspace.latch(f"{workspace.cache}/flying/lock")) as gate:
        try:
            with contextlib.suppress(OSError):  # Its holder may be suspended, so not for ever.
                gate.take_within(10)
            yield
        finally:
            gate.release()


def _require_program(call: Call, workspace: Workspace, program: str) -> None:
    """Asked only now, since the install that we waited for may have brought it."""
    programs = Programs(call, workspace, call.env.get("PATH", os.defpath))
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
