"""Makes random changes to tiny projects, and compares every reuse with a plain run.

`python tests/differential/run.py --seed 1 --changes 5000 [--tool ruff] [--reads learned]`

Each tool is tried with learned and assumed reads, and with warm and cold caches if it has any.
One to three changes come before each call. The plain run is made in a copy that was taken just
before the call. It must give the same status, the same output less timings, and the same product.
With `--plant`, the task wrongly excludes its sources, and stale answers must be reported.
"""

import argparse
import collections
import difflib
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

import node  # noqa: E402
from differential.changes import Changes  # noqa: E402
from differential.tools import TOOLS  # noqa: E402
from harness import HUNG, Project  # noqa: E402

COLUMNS = ("changes", "calls", "reuses", "stale")
TIMINGS = re.compile(r"\b\d+(\.\d+)?m?s\b")
SAID = re.compile(r"^single-flight: .*\n", re.MULTILINE)
ROUND = 60  # A project starts afresh after so many changes, before it drifts into one failure.


class Trial:
    """One project, with one tool in one mode."""

    def __init__(self, folder, tool, reads, seed, plant):
        self._tool, self._copy = tool, folder / "copy"
        self.project = project = Project(folder / "real")
        node.provide(project, *filter(None, [tool.package]))  # It also gives a home folder.
        project.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_COLOR": "1"}
        if reads == "learned":
            del project.env["SINGLE_FLIGHT_LEARN"]
        self.changes = Changes(project, tool, random.Random(seed), reads == "learned")
        options = {"reuse": True, "reuse_failures": True}
        options["exclude"] = ["src/**", "data/**"] if plant else []
        options["outputs"] = [tool.product.partition("/")[0]] if tool.product else []
        self._argv = tool.command
        if tool.interface == "command":
            self._argv = project.task("command", tool.command, **options)

    def call(self):
        """Whether it was reused, what single-flight said, and how a plain run differs."""
        real = self.project.folder
        shutil.rmtree(self._copy, ignore_errors=True)
        self._copy.mkdir()
        folders = [real / name for name in ("project", "home", "sibling")]
        subprocess.run(["cp", "-a", *filter(Path.exists, folders), self._copy], check=True)
        answer, said = self._answer(self._argv, real, {})
        if not said or "err: Traceback (most recent call last):" in answer:
            return False, said, "\n".join(["the call broke:", *answer])
        if "single-flight: reused " not in said:
            return False, said, ""
        plain, _ = self._answer(self._tool.command, self._copy, {"SINGLE_FLIGHT_DISABLE": "1"})
        return True, said, "\n".join(difflib.unified_diff(plain, answer, "plain", "reused", n=0))

    def _answer(self, argv, folder, env):
        done = subprocess.run(
            argv,
            cwd=folder / "project",
            env=self.project.env | env | {"HOME": str(folder / "home")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=HUNG,
        )
        lines = [f"status {done.returncode}"]
        for stream, text in (("out", done.stdout), ("err", SAID.sub("", done.stderr))):
            text = TIMINGS.sub("TIME", text.replace(str(folder), ""))
            found = [f"{stream}: {line}" for line in text.splitlines()]
            # Vitest orders files by how their last runs went.
            unordered = self._tool.package == "vitest"
            lines += sorted(re.sub(r"ok \d+", "ok", s) for s in found) if unordered else found
        if self._tool.product and not done.returncode:
            product = folder / "project" / self._tool.product
            lines.append(f"product {product.exists() and hash(product.read_bytes())}")
        return lines, "".join(SAID.findall(done.stderr))


def run_round(trial, label, cold, count, draws, verbose):
    totals, history, made = collections.Counter(), [], []
    while True:
        if cold:
            trial.changes.drop_caches()
        reused, said, difference = trial.call()
        trial.changes.remember()
        totals.update(changes=len(made), calls=1, reuses=reused, stale=bool(difference))
        history.append(f"  {'; '.join(made) or 'start'}: {' '.join(said.split())}")
        if verbose:
            print(history[-1], flush=True)
        if difference:
            print(f"STALE {label}, after", *history[-6:], difference, sep="\n", flush=True)
        if not (left := count - totals["changes"]):
            return totals
        made = [trial.changes.make_one() for _ in range(min(left, draws.choice([1, 1, 1, 2, 3])))]


def run_mode(name, reads, caches, count, options):
    totals = collections.Counter()
    for start in range(0, count, ROUND):
        label = f"{name} {reads} {caches} (seed {options.seed}, from change {start})"
        with tempfile.TemporaryDirectory(prefix="differential-") as folder:
            trial = Trial(Path(folder).resolve(), TOOLS[name], reads, label, options.plant)
            try:
                size, draws = min(ROUND, count - start), random.Random(label)
                totals += run_round(trial, label, caches == "cold", size, draws, options.verbose)
            finally:
                trial.project.close()
    return totals


def show(label, totals):
    hits = totals["reuses"] / totals["calls"]
    counts = "".join(f"{totals[column]:>7} {column}" for column in COLUMNS)
    print(f"{label:<22}{counts}{hits:>6.0%} hits", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--changes", type=int, default=500, help="at least so many, in all")
    parser.add_argument("--tool", action="append", choices=TOOLS)
    parser.add_argument("--reads", choices=("learned", "assumed"))
    parser.add_argument("--plant", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="say why each call ran")
    options = parser.parse_args()
    names, totals = options.tool or list(TOOLS), collections.Counter()
    kinds = {options.reads: 1} if options.reads else {"learned": 2, "assumed": 1}
    whole = sum(TOOLS[name].share for name in names) * sum(kinds.values())
    for name in names:
        temperatures = ("warm", "cold") if TOOLS[name].caches else ("cold",)
        for reads, weight in kinds.items():
            part = options.changes * TOOLS[name].share * weight
            for caches in temperatures:
                found = run_mode(
                    name, reads, caches, -(-part // (whole * len(temperatures))), options
                )
                show(f"{name} {reads} {caches}", found)
                totals += found
    show("all", totals)
    return bool(totals["stale"])


if __name__ == "__main__":
    sys.exit(main())
