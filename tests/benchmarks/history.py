"""Replays real commits, and counts executions: `python tests/benchmarks/history.py WORK SOURCE`.

SOURCE is the path or git URL of the project that WORK names. Each call is printed, with the reason
for a miss, and then the totals.

clack     bombshell-dev/clack: types, build and test in each of two packages, over 25 commits
click     pallets/click: mypy and one test file, over 100 commits
overhead  pypa/packaging: a suite and a nox session, with and without tracing

No tool is told any inputs. turbo's hashes do not depend on the work, so it is only asked for them,
and each new one counts as an execution.
"""

import argparse
import collections
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import herd, user_environment
from tools import NO_TELEMETRY, NPM, REPOSITORY, native_turbo

PEERS = {"turbo": NPM["turbo"], "vite-plus": "1.12.0", "pnpm": "10.33.0"}
SCRIPTS = {"build": "unbuild", "types": "tsc --noEmit", "test": "vitest run"}
PACKAGES = ("core", "prompts")
TURBO = {
    "build": {"dependsOn": ["^build"], "outputs": ["dist/**"]},
    "types": {"dependsOn": ["^build"]},
    "test": {"dependsOn": ["^build"]},
}
UV = [sys.executable, "-m", "uv", "--quiet"]
# The tracer is a fork of the caller, so it inherits this count of the calls that it stops at.
COUNTING = """
import mmap, runpy, sys
from single_flight_learn.calls import Calls
with open(sys.argv.pop(1), "r+b") as file:
    count, note = memoryview(mmap.mmap(file.fileno(), 8)).cast("q"), Calls.note
def counted(*arguments):
    count[0] += 1
    note(*arguments)
Calls.note = counted
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


class Clone:
    def __init__(self, source, folder):
        self.root = folder / "project"
        self.env = user_environment(**NO_TELEMETRY, SINGLE_FLIGHT_HOME=str(folder / "state"))
        subprocess.run(["git", "clone", "-q", "--no-checkout", source, self.root], check=True)
        self.run("git", "sparse-checkout", "set", "--no-cone", "/*", "!*.gif")

    def run(self, *argv, folder=".", check=True):
        """Gives the status, and both streams."""
        done = subprocess.run(
            argv,
            cwd=self.root / folder,
            env=self.env | {"PWD": str(self.root / folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if check and done.returncode:
            sys.exit(f"{' '.join(map(str, argv))} failed:\n{done.stdout}")
        return done.returncode, done.stdout

    def prefer(self, *folders):
        self.env["PATH"] = os.pathsep.join([*map(str, folders), self.env["PATH"]])

    def commits(self, last, count):
        """Checks out each in turn, oldest first."""
        _, log = self.run(
            "git", "log", "--first-parent", "--reverse", f"-{count}", "--format=%h", last
        )
        for commit in log.split():
            self.run("git", "checkout", "-q", "--force", commit)
            yield commit

    def install(self, *packages):
        self.run(*UV, "venv", "-p", sys.executable, ".venv")
        self.run(*UV, "pip", "install", "-p", ".venv", *packages)
        self.prefer(self.root / ".venv/bin")

    def call(self, name, *argv, folder="."):
        """Gives whether it was executed, its status, and what we said."""
        argv = ["single-flight", "run", "--name", name, "--reuse=1d", *argv]
        status, output = self.run(*argv, folder=folder, check=False)
        said = re.findall(r"^single-flight: (.*)", output, re.MULTILINE)
        return not any(line.startswith("reused") for line in said), status, " / ".join(said)


def clack(clone, options):
    tools = options.tools
    if not (tools / "node_modules/.bin").exists():
        tools.mkdir(parents=True, exist_ok=True)
        (tools / "package.json").write_text(json.dumps({"dependencies": PEERS}))
        subprocess.run(["npm", "install", "--silent", "--no-audit"], cwd=tools, check=True)
    pnpm = [tools / "node_modules/.bin/pnpm", "--config.manage-package-manager-versions=false"]
    clone.prefer("node_modules/.bin", clone.root / "node_modules/.bin")
    installed, hashes = None, set()
    for commit in clone.commits("adb6af9", options.commits or 25):
        lock = (clone.root / "pnpm-lock.yaml").read_bytes()
        if lock != installed and options.tool != "turbo":
            clone.run(*pnpm, "install", "--frozen-lockfile", "--config.confirm-modules-purge=false")
            installed = lock
        for package in PACKAGES:  # The project checks types only at its root.
            path = clone.root / "packages" / package / "package.json"
            manifest = json.loads(path.read_text())
            manifest["scripts"] |= SCRIPTS
            path.write_text(json.dumps(manifest))
        if options.tool == "turbo":
            yield from ((commit, *row) for row in ask_turbo(clone, tools, hashes))
            continue
        for script, command in SCRIPTS.items():
            for package in PACKAGES:
                name, folder = f"{package}-{script}", f"packages/{package}"
                if options.tool == "vite-task":
                    yield commit, name, *call_vite_task(clone, tools, script, folder)
                else:
                    outputs = ["--outputs", "dist"] if script == "build" else []
                    argv = [*outputs, "--", *command.split()]
                    yield commit, name, *clone.call(name, *argv, folder=folder)


def ask_turbo(clone, tools, hashes):
    (clone.root / "turbo.json").write_text(json.dumps({"tasks": TURBO}))
    _, output = clone.run(native_turbo(tools), "run", *SCRIPTS, "--filter=@clack/*", "--dry=json")
    plan, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
    for task in plan["tasks"]:
        name = f"{task['package'].removeprefix('@clack/')}-{task['task']}"
        yield name, task["hash"] not in hashes, 0, task["hash"]
        hashes.add(task["hash"])


def call_vite_task(clone, tools, script, folder):
    argv = [tools / "node_modules/.bin/vp", "run", "--cache", script]
    status, output = clone.run(*argv, folder=folder, check=False)
    said = [line for line in output.splitlines() if "cache" in line]
    return "cache hit, replaying" not in output, status, " / ".join(said)


def click(clone, options):
    pytest = ["pytest", "-q", "-Wignore::pytest.PytestRemovedIn10Warning", "tests/test_basic.py"]
    tasks = {"mypy": ["mypy"], "test-file": pytest}
    for number, commit in enumerate(clone.commits("2c8cd3ac", options.commits or 100)):
        if not number:
            clone.install("-e", ".", "mypy", "pytest")
        for name, argv in tasks.items():
            # Today's tools find fault with some old commits.
            yield commit, name, *clone.call(name, "--reuse-failures", "--", *argv)


def overhead(clone, rounds):
    """Medians of alternating runs. The session builds its virtualenv anew, from a warm cache."""
    clone.run("git", "checkout", "-q", "053c8846")
    clone.install("--compile-bytecode", f"{REPOSITORY}[nox]", "uv", "-e", ".", "--group", "test")
    noxfile = clone.root / "noxfile.py"
    text = noxfile.read_text().replace("def tests(", "@single_flight(reuse=True)\ndef tests(", 1)
    noxfile.write_text(
        text.replace("import nox\n", "import nox\nfrom single_flight import single_flight\n", 1)
    )
    files = [f"tests/test_{name}.py" for name in ("metadata", "tags")]
    session = "tests-{}.{}".format(*sys.version_info)
    works = {
        "pytest": ["single_flight", "run", "--reuse", "--", "pytest", "-q", *files],
        "nox": ["nox", "--reuse-venv=no", "-s", session, "--", "--no-coverage", *files],
    }
    clone.env["SINGLE_FLIGHT_FRESH"] = "1"
    counter = clone.root.parent / "calls"
    print("| work | traced calls | wall, s | traced | CPU, s | traced | CPU a call, µs |")
    print(f"|---{'|--:' * 6}|")
    for name, argv in works.items():
        for _ in range(2):  # The first run fills the caches.
            counter.write_bytes(bytes(8))
            clone.run("python", "-c", COUNTING, counter, *argv)
        calls = int.from_bytes(counter.read_bytes(), sys.byteorder)
        costs = {"0": [], "1": []}
        for learn in [*costs] * rounds:
            env = clone.env | {"SINGLE_FLIGHT_LEARN": learn}
            costs[learn].append(cost := herd(["python", "-m", *argv], 1, clone.root, env, None))
            if any(cost.statuses):
                sys.exit(f"{name} failed with SINGLE_FLIGHT_LEARN={learn}")
        wall = [statistics.median(cost.wall for cost in runs) for runs in costs.values()]
        cpu = [statistics.median(cost.cpu for cost in runs) for runs in costs.values()]
        times = " | ".join(f"{seconds:.2f}" for seconds in (*wall, *cpu))
        print(
            f"| {name} | {calls:,} | {times} | {(cpu[1] - cpu[0]) / calls * 1e6:.0f} |", flush=True
        )


def count(rows):
    calls, executions, failures = (collections.Counter() for _ in range(3))
    for commit, name, executed, status, said in rows:
        print(commit, name, "ran" if executed else "hit", status, said, flush=True)
        for label in (name, "all"):
            calls[label] += 1
            executions[label] += executed
            failures[label] += bool(status)
    print("\n| task | calls | executions | hits | failed |\n|---|--:|--:|--:|--:|")
    for name in sorted(calls, key=lambda name: (name == "all", name)):
        hits = calls[name] - executions[name]
        print(f"| {name} | {calls[name]} | {executions[name]} | {hits} | {failures[name]} |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", choices=["clack", "click", "overhead"])
    parser.add_argument("source")
    parser.add_argument("--tool", choices=["single-flight", "vite-task", "turbo"], help="for clack")
    parser.add_argument("--commits", type=int, help="replay only the last so many")
    parser.add_argument("--rounds", type=int, default=5, help="for overhead")
    parser.add_argument(
        "--tools",
        type=lambda path: Path(path).absolute(),
        default=REPOSITORY / ".benchmark_cache/history",
        help="where the peers are installed",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(options.source, Path(folder))
        if options.work == "overhead":
            overhead(clone, options.rounds)
        else:
            count({"clack": clack, "click": click}[options.work](clone, options))


if __name__ == "__main__":
    main()
