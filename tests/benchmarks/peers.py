"""Runs single-flight beside its peers: `python tests/benchmarks/peers.py [WORK]...`

single-flight is installed from a wheel, turbo is its native binary, wireit has outputs (without
which it shares nothing), go-task uses checksums, and telemetry is off. Each tree has a virtualenv
and a `node_modules` beside it. In dirty Django, one Python file in nine is edited and has a new
file beside it. After an edit, the machine gets a second to settle.

When callers edit, the check prints the edits that it saw. wireit prints nothing for a run that it
skips, so its count does not show a stale verdict. A handover is the time from the end of a `with
lock` block to the start of the next holder's work.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import crowds
import growth
import latency
import waiting
from arena import Arena
from tools import REPOSITORY, install

WORKS = {
    work.__name__: work
    for work in (
        *(latency.reuse, latency.miss, latency.restore, latency.hosts),
        *(growth.growth, waiting.queue, crowds.follow, crowds.loop, crowds.check),
    )
}
TOOLS = REPOSITORY / ".benchmark_cache"


@contextlib.contextmanager
def make(*settings):
    with tempfile.TemporaryDirectory() as folder:
        arena = Arena(Path(folder), TOOLS, *settings)
        try:
            yield arena
        finally:
            arena.stop_daemons()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", metavar="WORK", help=f"of {', '.join(WORKS)}")
    names = parser.parse_args().works or list(WORKS)
    if unknown := set(names) - set(WORKS):
        parser.error(f"unknown work {min(unknown)}")
    install(TOOLS)
    columns = None
    for name in names:
        for label, row in WORKS[name](make):
            if list(row) != columns:
                columns = list(row)
                print(f"\n| | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
            print(f"| {label} | {' | '.join(map(str, row.values()))} |", flush=True)


if __name__ == "__main__":
    main()
