"""Work for several callers at once."""

import os
import re
import subprocess
import time
from pathlib import Path

import psutil
from arena import ASSUMED, US, reading
from latency import median
from measure import QUIET, herd

CALLERS = 17


def _busy(seconds):
    """A real check's time varies by more than we add to it, so this one uses an exact CPU time."""
    return f'python -c "import time\nwhile time.process_time() < {seconds}: sum(range(100_000))"'


def crowd(arenas):
    with arenas["small"].doing(f"{reading()}\n{_busy(12)}") as arena:
        plain = herd(arena.calls["plain"], 1, arena.root, arena.env, every=None).cpu
        for tool, reads in ((US, "learned"), (ASSUMED, "assumed")):
            arena.edit()
            count = arena.executions
            cost = herd(arena.calls[tool], CALLERS, arena.root, arena.env, every=None)
            assert (arena.executions - count, set(cost.statuses)) == (1, {0})
            label = f"{CALLERS} callers of a 12 s check, {reads}: CPU s"
            yield label, _against(cost.cpu, plain)


def _against(ours, plain):
    return {US: round(ours, 1), "plain": round(plain, 1), "times": f"{ours / plain:.2f}"}


def _start(arena, argv):
    """Returns once the caller has said that it runs or joins."""
    streams = QUIET | {"stderr": subprocess.PIPE}
    caller = subprocess.Popen(argv, cwd=arena.root, env=arena.env, **streams)
    caller.stderr.readline()
    return caller


def follower(arenas):
    gate = arenas["small"].folder / "gate"
    gate.unlink(missing_ok=True)
    os.mkfifo(gate)
    with arenas["small"].doing(f'{reading()}\nread go < "{gate}"') as arena:
        callers = [_start(arena, arena.calls[US]) for _ in range(CALLERS)]
        time.sleep(2)
        memory = psutil.Process(callers[-1].pid).memory_full_info()
        gate.write_text("\n")
        assert {caller.wait() for caller in callers} == {0}
        yield "a follower: resident MB", {US: round(memory.rss / 1e6, 1)}
        yield "a follower: proportional MB", {US: round(memory.pss / 1e6, 1)}


def beside(arenas):
    """The test and the suite are one program with other arguments, as with pytest."""
    job = f'if [ "$1" ]; then {reading(400)}; {_busy(0.3)}; else {reading()}; {_busy(12)}; fi'
    with arenas["small"].doing(job) as arena:
        count = arena.executions
        suite = _start(arena, arena.calls[US])
        while arena.executions == count:
            time.sleep(0.1)
        time.sleep(1)  # It has read its files by now.
        plain = median(arena, [*arena.calls["plain"], "test"], 1, seconds=2)
        ours = median(arena, [*arena.ours("--fresh"), "test"], 1, seconds=2)
        suite.terminate()
        suite.wait()
        yield "a 0.3 s test beside a 12 s suite: ms", _against(ours, plain)


def guard(arenas):
    """guard.py is run by the interpreter that we are installed in."""
    python = arenas["small"].tools / "venv/bin/python"
    argv = [python, "-c", "import guard; guard.ROUNDS = 21; guard.main()"]
    printed = subprocess.check_output(argv, cwd=Path(__file__).parent, text=True)
    bare, rewritten = (
        float(re.search(rf"(?m)^{case}.* ([\d.]+) ms", printed)[1])
        for case in ("bare", "rewritten")
    )
    yield "the guard's rewrite, against a bare Python: ms", _against(rewritten, bare)
