"""Answers a call from a stored result."""

import io
import os
import time
from typing import BinaryIO
lazy import tempfile

from single_flight.engine.context import Context, cause_of
from single_flight.flights.flight import flights_of
from single_flight.model.call import Call
from single_flight.model.miss import Miss
from single_flight.model.result import Result, Stored
from single_flight.model.units import show_duration
from single_flight.output.console import Console
from single_flight.output.log import blocks, is_whole
from single_flight.output.playback import replay_log
lazy from single_flight.locks.queueing import queue_to_restore
lazy from single_flight.results.outputs import Outputs
lazy from single_flight.results.restore import restore
lazy from single_flight.results.restore_plan import Refused


def replay(
    context: Context, console: Console, stored: Stored, shown: bool, fetched: bool
) -> Miss | None:
    """Put its outputs right and show its log, unless that has been `shown`. Or say why not."""
    call, result = context.call, stored.result
    try:
        body = _open(stored)
    except FileNotFoundError:
        return Miss("evicted")
    except Exception as error:
        return Miss("store", [f"its result cannot be read: {cause_of(error)}"])
    with body:
        if not is_whole(body, result.log_size, result.checksum):
            return Miss("damaged")
        restored = _restore(context, console, result, body) if call.options.outputs else 0
        if isinstance(restored, Miss):
            return restored
        if not shown:
            age = show_duration(time.time() - result.stored)
            took = show_duration(result.outcome.seconds)
            where = "" if result.worktree == call.root else f" in {result.worktree}"
            more = "; fetched from the shared store" if fetched else ""
            more += f"; restored {restored} of its outputs" if restored else ""
            name, verdict = call.task.name, result.outcome.verdict
            console.say(f"reused {name}: it {verdict} {age} ago{where}, taking {took}{more}")
            moves = context.workspace.moves_from(result.worktree, result.landmarks)
            replay_log(result, body, console, moves)
    return None


def _open(stored: Stored) -> BinaryIO:
    """The body as a plain file. Any other is copied, so that it cannot fail while it is shown."""
    body = stored.store.open(result := stored.result)
    if type(body) is io.FileIO and body.readable() and body.seekable():
        return body
    size = result.log_size + sum(size for _, size in result.contents.values())
    with body, tempfile.TemporaryFile() as copy:
        copy.writelines(blocks(body, 0, size))
        return open(os.dup(copy.fileno()), "rb", buffering=0)


def _restore(context: Context, console: Console, result: Result, body: BinaryIO) -> int | Miss:
    """How many files it wrote. Only a call that has some to write takes the task's locks."""
    call, workspace, keys, reads = context.call, context.workspace, context.keys, result.reads
    try:
        if not any(flight.is_live() for flight, _ in flights_of(workspace, call.task.name)):
            plan = Outputs(call, workspace, keys.key.call).plan(result)
            if not plan.remove and not plan.create:
                return 0
        turn = queue_to_restore(_restoring(context), workspace, console)
        try:
            while not turn.take():
                pass
            if turn.waited and (keys.read().identity != result.identity or keys.check(reads)):
                return Miss("inputs")
            return restore(Outputs(call, workspace, keys.key.call), result, body)
        finally:
            turn.release()
    except Refused as refusal:
        return Miss("outputs", [str(refusal)])


def _restoring(context: Context) -> Call:
    """Machines that share a store each write their own outputs, so none waits for another."""
    call = context.call
    if not any(store.remote for store in context.stores):
        return call
    locks = tuple(name for name in call.options.lock if not name.startswith("team:"))
    return call._replace(task=call.task._replace(options=call.options._replace(lock=locks)))
