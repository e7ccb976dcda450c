"""Judges a chaos run by the task's own journal and by what callers saw, never by our state."""

import re
from dataclasses import dataclass, field


@dataclass
class Record:
    """What the driver knows of one call."""

    failure: int  # The exit status with which its interface reports a failed task.
    values: set[int] = field(default_factory=set)  # What the input held at any time in the call.
    runs_once: bool = False  # It has no `reuse`, so a lost flight may leave it with no verdict.
    signalled: bool = False
    saw_a_kill: bool = False  # The task was killed during the call.


class Journal:
    def __init__(self):
        self.started = []
        self.ended = set()
        self.overlaps = set()

    def feed(self, lines):
        """A flight that writes anything after another has started has overlapped it."""
        for event, flight in map(str.split, lines):
            if event == "start":
                self.started.append(flight)
            elif flight != self.started[-1]:
                self.overlaps.add(f"flights {flight} and {self.started[-1]} overlapped")
            if event == "end":
                self.ended.add(flight)


def judge(record, status, out, err, journal):
    """What is wrong with the way that a call ended, if anything."""
    if record.signalled and status != 0:
        return None
    if "Traceback" in err and not record.signalled:
        return "a caller got a traceback"
    if status != 0 and re.search(r"was killed by SIG\w+, so it has no verdict", err):
        return None if record.saw_a_kill else "a caller was told of a kill that never was"
    if status != 0 and "it was not run again" in err:
        return None if record.runs_once else "a task with reuse was lost and not run again"
    last = re.fullmatch(r"(\w{12}) read (\d+)\n\1 (passed|failed)\n", out)
    if not last or last[1] not in journal.ended:
        return "a caller ended without exactly the output of one finished flight"
    if status != (0 if last[3] == "passed" else record.failure):
        return "a caller's exit status is not its flight's verdict"
    if int(last[2]) not in record.values:
        return f"a verdict on input {last[2]} went to a caller who had {sorted(record.values)}"
    return None
