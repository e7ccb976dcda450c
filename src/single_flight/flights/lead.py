"""The third question's last step: with the turn in hand, run."""

import contextlib
import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable

from single_flight.flights.flight import TYPED
from single_flight.flights.follow import DAMAGED, KEEPER_DIED
from single_flight.flights.jobs import CommandJob, FunctionJob, Terminal, send_outcome
from single_flight.flights.keeper import Finisher, outcome_if_lost, outcome_if_overdue
from single_flight.flights.launch import Launch
from single_flight.flights.leaving import leaving_properly
from single_flight.locks import lineage
from single_flight.model.call import Command, Function
from single_flight.model.outcome import FINISHED, LOST, Outcome
from single_flight.model.sources import Tracer
from single_flight.system import spawn, streams
lazy from single_flight.flights.inprocess import audit
lazy from single_flight.flights.inprocess.capture import captured
lazy from single_flight.flights.inprocess.children import processes_in_jobs
lazy from single_flight.flights.inprocess.interrupt import Interrupter, Stopped
lazy from single_flight.flights.inprocess.tracing import run_traced
lazy from single_flight.system import processes


def lead_command(
    launch: Launch,
    command: Command,
    variables: dict[str, str],
    finisher: Finisher,
    tracer: Tracer | None,
) -> Outcome:
    call, turn = launch.call, launch.turn
    inside = " ".join([*lineage.inside(), turn.ticket.id])
    terminal, relay = _lend_terminal(launch)
    env = {**call.env, **variables, lineage.VARIABLE: inside}
    watcher = _watcher(launch, launch.hand_over)
    job = CommandJob(
        call,
        command.argv,
        env,
        launch.channels,
        watcher,
        terminal,
        tracer.enter if tracer else None,
    )
    with contextlib.ExitStack() as undo, leaving_properly(launch.presence, launch.follow):
        if sys.platform == "win32":  # The keeper is a thread, which starts the command.
            undo.enter_context(processes_in_jobs())
        launch.start(job, finisher, tracer)
        undo.enter_context(relay)
        return launch.follow()


def _lend_terminal(
    launch: Launch,
) -> tuple[Terminal | None, contextlib.AbstractContextManager[object]]:
    """The command's `/dev/tty`, if the leader has one, and what connects the two."""
    typed = functools.partial(launch.flight.mark, TYPED)
    output = launch.channels[0]
    if os.isatty(0) and output.terminal is not None:
        terminal = Terminal(output.sink, is_input=True, has_keys=True)
        return terminal, streams.relay_keys(output.source, typed)
    real = streams.open_own_terminal()
    if real is None or not (ends := streams.open_terminal(launch.own(real))):
        return None, contextlib.nullcontext()
    # The keeper does not get the source, so the terminal closes when the leader leaves.
    source, sink = launch.own(ends[0]), launch.share(ends[1])
    terminal = Terminal(sink, is_input=os.isatty(0), has_keys=False)
    return terminal, streams.relay_prompts(source, real, launch.asked_for_keys, typed)


def lead_function(
    launch: Launch, function: Function, finisher: Finisher, tracer: Tracer | None
) -> Outcome:
    """Run a function here. The leader shares the locks, so they outlast a killed keeper."""
    done, report = os.pipe()
    launch.share(done)
    launch.own(report)
    orders, to_leader = os.pipe()
    launch.own(orders)
    watcher = _watcher(launch, launch.share)  # It acts only if leader and keeper both die.
    terminal = None if os.isatty(0) else streams.open_own_terminal()
    inputs = [0] if terminal is None else [0, launch.share(terminal)]
    launch.start(FunctionJob(done, launch.hand_over(to_leader), watcher, inputs), finisher, tracer)
    interrupter = Interrupter()
    ended = threading.Event()
    outcomes = [KEEPER_DIED]
    echo = threading.Thread(
        target=lambda: outcomes.append(_echo(launch, ended, interrupter.interrupt)), daemon=True
    )
    echo.start()
    outcome = lost = Outcome(130, LOST, "lost with its leader")
    cpu = spawn.cpu_time()
    try:
        sinks = [channel.sink for channel in launch.channels]
        with (
            contextlib.suppress(Stopped),
            streams.redirectable(),
            captured(launch.turn.ticket.id, sinks) as capture,
            interrupter.noting_signals(),
            interrupter.running(),
        ):
            interrupter.interrupt_on(orders)
            if tracer:
                outcome = run_traced(function, launch.call.task, launch.turn.ticket.id, tracer)
            else:
                outcome = function.run()
        if capture.mixed:
            outcome = outcome._replace(private="its output was mixed with another thread's")
    finally:
        try:
            ended.set()
            reported = lost if interrupter.signalled else outcome
            send_outcome(report, reported._replace(cpu=spawn.cpu_time() - cpu))
            echo.join()
            if outcomes[-1] is KEEPER_DIED and reported.ending != FINISHED:
                _stop_children(launch)
            watcher.dismiss()
        except BaseException:  # Another Ctrl-C. The keeper frees the locks when all has stopped.
            if spawn.KEEPER_IS_A_PROCESS:
                launch.turn.close()
            raise
    if (number := interrupter.signalled) and outcome.ending != FINISHED:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
    # A damaged log has cost the leader some of its own output, which a rerun brings back.
    once_only = number or launch.call.unshared or launch.took_input
    if outcomes[-1].ending != LOST or (outcomes[-1] is DAMAGED and not once_only):
        return outcomes[-1]
    return outcome._replace(unstored=f"the flight was {outcomes[-1].why}")


def _stop_children(launch: Launch) -> None:
    processes.stop(lineage.VARIABLE, launch.turn.ticket.id)


def _watcher(launch: Launch, give: Callable[[int], int]) -> spawn.Watcher:
    watcher = spawn.Watcher(lineage.VARIABLE, launch.turn.ticket.id, launch.turn.lock_descriptors())
    for fd in watcher.pipe:
        give(fd)
    return watcher


def _echo(launch: Launch, ended: threading.Event, interrupt: Callable[[], None]) -> Outcome:
    """Show the leader its own output: from the log, or straight from the pipes with no keeper."""
    audit.is_own_work.set(True)
    launch.console.outlive_readers()
    began = time.monotonic()
    outcome = launch.follow()
    if outcome is KEEPER_DIED:
        sources = {channel.source: stream for stream, channel in enumerate(launch.channels, 1)}
        with contextlib.closing(streams.Reader(sources)) as reader:
            rounds = 64  # After the function's end, only what the pipes hold is read.
            while rounds:
                last = ended.is_set()
                stop = outcome_if_lost(launch.turn) or outcome_if_overdue(launch.call, began)
                if outcome is KEEPER_DIED and stop:
                    outcome = stop
                    interrupt()
                    _stop_children(launch)
                arrived = reader.read(0 if last else 0.05)
                for fd, data in arrived:
                    launch.console.write(sources[fd], data)
                rounds = (rounds - 1 if arrived else 0) if last else rounds
    return outcome
