"""Times single-flight beside its peers: `python tests/benchmarks/peers.py prepare`, then `run`.

turbo is its native binary, nx has its daemon, go-task uses checksums, and telemetry is off. The
peers that need inputs are told all of `src`. Each tree has a virtualenv and a `node_modules`.
"""

import argparse
import sys
import time
from pathlib import Path

import crowds
import latency
from arena import Arena, generate
from measure import print_table
from tools import REPOSITORY, install

SIZES = {"small": 2_300, "large": 23_000, "huge": 100_000}
TABLES = {
    "one caller": (
        *(latency.reuse_small, latency.reuse_large, latency.reuse_huge),
        *(latency.miss, latency.miss_all, latency.restore),
    ),
    "what we add": (crowds.crowd, crowds.follower, crowds.beside, crowds.guard),
    "interface": (latency.interfaces,),
    "after": (latency.growth,),
}


def run(names, arenas):
    for corner, works in TABLES.items():
        rows = {}
        for work in works:
            if not names or work.__name__ in names:
                began = time.perf_counter()
                for label, row in work(arenas):
                    rows[label] = row
                    print(f"{time.perf_counter() - began:.0f} s: {label}: {row}", file=sys.stderr)
        if rows:
            print_table(corner, rows)
            sys.stdout.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    cache, absolute = REPOSITORY / ".benchmark_cache", lambda path: Path(path).absolute()
    names = [work.__name__ for works in TABLES.values() for work in works]
    parser.add_argument("step", choices=["prepare", "run"])
    parser.add_argument("works", nargs="*", choices=names, help="by default all")
    parser.add_argument("--folder", type=absolute, default=cache, help="for the trees and tools")
    options = parser.parse_args()
    folder, tools = options.folder, options.folder / "tools"
    if options.step == "prepare":
        install(tools)
    elif not (folder / "build/built").exists():
        parser.error(f"{folder} is not prepared")
    arenas = {name: Arena(folder / name, tools, files) for name, files in SIZES.items()}
    arenas["build"] = Arena(folder / "build", tools, SIZES["small"], outputs=["dist"])
    if options.step == "run":
        run(options.works, arenas)
    elif not (folder / "build/built").exists():
        generate(folder / "build/built", 5_000)


if __name__ == "__main__":
    main()
