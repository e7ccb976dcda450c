"""The first question: is there a fresh result for exactly this call?"""

import contextlib
import os
import time

from single_flight.console import STDERR, STDOUT, Console
from single_flight.flights.fit import why_input_differs, why_output_differs
from single_flight.flights.log import Frames
from single_flight.flights.playback import Playback, move_value
from single_flight.keys.key import Key
from single_flight.model import Answer, Call, Outcome
from single_flight.results.store import Result, open_result
from single_flight.units import show_duration
lazy from single_flight.results.restore import restore
lazy from single_flight.results.restore_plan import Refused


def reuse(call: Call, key: Key) -> Answer | None:
    progress = call.progress
    progress.looked = time.time()
    if not (result := open_result(call, key)):
        return None
    if result.flight not in progress.refused:
        progress.reason = objection(call, key, result)
        if not progress.reason:
            return lambda: _answer(call, key, result)
    os.close(result.fd)
    return None


def objection(call: Call, key: Key, result: Result) -> str:
    """Why a result under the call's key does not answer it."""
    age = time.time() - result.stored
    if call.progress.wants_outputs and result.flight == call.progress.flight:
        return ""
    if call.fresh:
        return "a fresh run was asked for"
    if not 0 <= age <= call.options.reuse:
        return f"its result has expired, at {show_duration(age)} old"
    if not result.outcome.passed and not call.options.reuse_failures:
        return "it failed last time"
    if not result.outcome.passed and result.sandbox != key.sandbox:
        return "it failed in another sandbox"
    if why := why_input_differs(result.outcome.ignored_input):
        return why
    if why := why_output_differs(result.outcome.layout, call.console.files()):
        return why
    if result.outcome.bound and result.worktree != call.site.root:
        return "its output holds another worktree's path, which cannot be rewritten"
    if change := call.keys.change_to(result.outcome.reads):
        return change
    return "" if result.log_is_whole() else "its result is damaged"


def replay(result: Result, console: Console, here: str) -> None:
    playback = Playback(console, result.terminals, result.worktree, here)
    frames = Frames()
    for block in result.log():
        for kind, payload in frames.feed(block):
            if kind in (STDOUT, STDERR):
                playback.write(kind, payload)
    playback.flush()


def _answer(call: Call, key: Key, result: Result) -> Outcome | None:
    progress, outcome, here = call.progress, result.outcome, call.site.root
    try:
        restored = 0
        if call.options.outputs:
            try:
                if (count := restore(call, key, result)) is None:
                    return None
                restored = count
            except Refused as refusal:
                progress.refused.add(result.flight)
                progress.reason = str(refusal)
                return None
        with contextlib.suppress(OSError):
            os.utime(result.path)
        if not (progress.wants_outputs and result.flight == progress.flight):
            progress.how, progress.flight = "reused", result.flight
            age, took = show_duration(time.time() - result.stored), show_duration(outcome.seconds)
            where = "" if result.worktree == here else f" in {result.worktree}"
            more = f"; restored {restored} of its outputs" if restored else ""
            name = call.task.name
            call.say(f"reused {name}: it {outcome.verdict} {age} ago{where}, taking {took}{more}")
            replay(result, call.console, here)
    finally:
        os.close(result.fd)
    return outcome._replace(value=move_value(outcome.value, result.worktree, here))
