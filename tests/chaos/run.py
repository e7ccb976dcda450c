"""Drives many callers of one task through edits and faults, and checks every promise it can.

`python tests/chaos/run.py --seed 1 --calls 10000 --faults 1000`

It keeps 20 callers of one task going, each drawn from a function, invoke, nox, make and a command
with and without `reuse`, and a function and a command in a sandbox. Those that can be traced are,
except for one command. Before one call in ten it edits the input, sometimes back to an earlier
content. A quarter of the contents make the task fail. The faults are:

- one of the four signals to the pid or the group of a leader, a follower or a waiter, or to a
  keeper or a process of the task;
- a caller suspended for up to a second;
- `git clean -fdx`, a deleted cache folder, or half of a state folder's files cut short or
  overwritten.

The seed drives every draw, but the order of events is the machine's, so no two runs are the same.
The checker reads only what callers saw and a journal that the task and its child write as they run.
The run stops at the first of these violations:

- A flight writes to the journal after another has started.
- A caller that was not signalled gets a traceback, anything but the output of one finished flight,
  the wrong exit status, or word of a kill that never was.
- A verdict is for a content that the input did not have at any time during that call.
- No caller ends for 120 seconds, or a process is left 45 seconds after the last one.

With `--broken-lock`, each process gets a task lock of its own, and the checker must report
overlapping flights.
"""

import argparse
import collections
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[0] = str(HERE.parent)

from chaos.checker import Journal, Record, judge  # noqa: E402
from chaos.faults import FAULTS  # noqa: E402
from harness import HUNG, Project  # noqa: E402
from sandbox import sandboxed  # noqa: E402

CALLERS = 20
LINGER = 45  # Seconds for the last flight to go, which may linger for 30.


class Run:
    def __init__(self, folder, seed):
        self.project = project = Project(folder)
        del project.env["SINGLE_FLIGHT_LEARN"]
        self.random = random.Random(seed)
        self.calls = {}  # The record of each caller that has not ended.
        self.suspended = {}  # When each is to be resumed.
        self.killed_flight = -1
        self.violations = []
        self.tally = collections.Counter()
        self.faults = collections.Counter()
        self._values = []
        self._journal = Journal()
        self._path = project.controls / "journal.log"
        self._path.touch()
        self._read = 0
        self.command = ["/bin/sh", str(HERE / "work.sh"), str(self._path)]
        task = project.task  # Each host's call has other arguments, so it needs `slots` to exclude.
        function = task("function", self.command, reuse=True, slots=1)
        command = task("command", self.command, reuse=True, reuse_failures=True)
        self._without_reuse = [task(host, self.command) for host in ("invoke", "command")]
        invoked, plain = self._without_reuse
        self._interfaces = [
            (function, 3),
            (sandboxed(project, function), 3),
            (invoked, 3),
            (task("nox", self.command, reuse=True, slots=1), 1),
            (task("make", self.command, reuse=True, slots=1), 2),
            (plain, 3),
            (command, 3),
            (task("command", self.command, reuse=True, reuse_failures=True, learn=False), 3),
            (sandboxed(project, command), 3),
        ]
        project.pad()
        self.edit()
        project.commit()

    def edit(self):
        """Mostly new content, and sometimes an earlier one, whose result may be stored."""
        back = self._values and self.random.random() < 0.3
        value = self.random.choice(self._values[-4:]) if back else len(self._values)
        self._values.append(value)
        draft = self.project.controls / "input.txt"
        draft.write_text(f"{value}\n")
        draft.replace(self.project.root / "input.txt")
        for record in self.calls.values():
            record.values.add(value)
        self.tally["edits"] += 1

    def drive(self, calls, faults):
        plan = [self.random.choice(FAULTS) for _ in range(faults)]
        due = collections.deque(sorted(self.random.randrange(calls) * 0.9 for _ in plan))
        moved = time.monotonic()
        while (self.calls or self.tally["calls"] < calls) and not self.violations:
            if len(self.calls) < CALLERS and self.tally["calls"] < calls:
                self._call()
            if due and due[0] <= self.tally["calls"] - len(self.calls):
                self._strike(plan, due)
            for caller in [c for c, at in self.suspended.items() if at < time.monotonic()]:
                del self.suspended[caller]
                os.killpg(caller.pid, signal.SIGCONT)
            time.sleep(0.02)
            if self._collect():
                moved = time.monotonic()
            elif time.monotonic() > moved + HUNG:
                self.violations.append(f"callers hang: {list(self.calls)}")
        deadline = time.monotonic() + LINGER
        while not self.violations and (left := self.project.processes()):
            if time.monotonic() > deadline:
                self.violations.append(f"processes are left: {left}")
            time.sleep(0.1)
        self.violations += self.read_journal().overlaps - set(self.violations)
        self.tally["flights"] = len(self._journal.started)

    def read_journal(self):
        with open(self._path, "rb") as file:
            file.seek(self._read)
            data = file.read()
        whole = data[: data.rfind(b"\n") + 1]
        self._read += len(whole)
        self._journal.feed(whole.decode().splitlines())
        return self._journal

    def _call(self):
        if self.random.random() < 0.1:
            self.edit()
        argv, failure = self.random.choice(self._interfaces)
        record = Record(failure, {self._values[-1]}, argv in self._without_reuse)
        # A flight that has just been killed can be joined until its keeper has seen that.
        record.saw_a_kill = self.killed_flight == len(self.read_journal().started)
        self.calls[self.project.start(argv)] = record
        self.tally["calls"] += 1

    def _strike(self, plan, due):
        """Apply the next fault. One that has no target goes to the back of the plan."""
        fault = plan.pop(0)
        if name := fault(self):
            self.faults[name] += 1
            due.popleft()
            with open(self.project.controls / "faults", "a") as file:
                print(self.tally["calls"], name, "after", self._journal.started[-1:], file=file)
        else:
            plan.append(fault)

    def _collect(self):
        ended = [c for c in self.calls if c not in self.suspended and c.process.poll() is not None]
        journal = self.read_journal()
        self.violations += journal.overlaps
        for caller in ended:
            record = self.calls.pop(caller)
            if wrong := judge(record, caller.status, caller.out, caller.err, journal):
                self.violations.append(f"{wrong}: {caller}")
            how = "killed task" if "has no verdict" in caller.err else caller.how
            self.tally["signalled" if record.signalled else how] += 1
        return bool(ended)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--broken-lock", action="store_true", help="see the checker catch it")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
    run, began = Run(folder, options.seed), time.monotonic()
    if options.broken_lock:
        run.project.env["PYTHONPATH"] = str(HERE / "broken_lock")
    try:
        run.drive(options.calls, options.faults)
    finally:
        run.project.close()
    print(f"seed {options.seed}, {time.monotonic() - began:.0f} s")
    print(", ".join(f"{count} {what}" for what, count in run.tally.most_common()))
    kinds = ", ".join(f"{count} {what}" for what, count in run.faults.most_common())
    print(f"{run.faults.total()} faults: {kinds}")
    print(f"{len(run.violations)} violations", *run.violations, sep="\n")
    if run.violations:
        print(f"the journal, the faults and each caller's output are in {run.project.controls}")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
