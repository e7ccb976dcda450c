"""The three questions that every call asks, in order: reuse, join, run alone."""

from pluggy import HookRelay

from single_flight.model import KILLED, LOST, Call, Outcome
lazy from single_flight.locks.queueing import queue_to_run

_MOST_LOSSES = 5
_OUT_OF_MEMORY = 128 + 9  # A system that runs out of memory sends SIGKILL.


def decide(call: Call, hook: HookRelay) -> Outcome:
    """Ask until the call has an outcome that stands."""
    while True:
        shown = call.progress.flight
        call.console.start_over()
        outcome = _ask(call, hook)
        if call.progress.flight == shown:
            call.console.carry_on()
        if outcome and not _tries_again(call, outcome):
            return outcome


def _ask(call: Call, hook: HookRelay) -> Outcome | None:
    reuse, join, run = hook.single_flight_reuse, hook.single_flight_join, hook.single_flight_run
    key = call.keys.read()
    call.progress.identity = call.progress.identity or key.call
    answer = reuse(call=call, key=key) or join(call=call, key=key)
    if not answer:
        turn = queue_to_run(call)
        try:
            # The next flight of this call serves all who wait for it, whatever each has edited.
            while not answer and not turn.take():
                answer = join(call=call, key=key)
            if not answer:
                if turn.waited:
                    key = call.keys.read()
                answer = reuse(call=call, key=key) or join(call=call, key=key)
            if not answer:
                alone: Outcome | None = run(call=call, key=key, turn=turn)()
                return alone
        finally:
            call.progress.waited += turn.waited
            turn.release()
    shared: Outcome | None = answer()
    return shared


def _tries_again(call: Call, outcome: Outcome) -> bool:
    """Killed is not failed. Only `reuse` says that a task is safe to repeat."""
    progress, name = call.progress, call.task.name
    if not call.options.reuse or call.unshared or progress.took_input:
        return False
    if outcome.ending == KILLED and outcome.status == _OUT_OF_MEMORY and not progress.kills:
        progress.kills += 1
        call.say(f"{name} was {outcome.why}; trying once more, when other flights have ended")
        return True
    if outcome.ending == LOST and progress.losses < _MOST_LOSSES:
        progress.losses += 1
        call.say(f"the flight was {outcome.why}; running {name} again, so its output starts over")
        return True
    return False
