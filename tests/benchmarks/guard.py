"""Times the guard against a bare interpreter start: `python tests/benchmarks/guard.py`.

It takes medians of 100 interleaved rounds, and fails if an unrelated command costs more than 2.5
times the bare start, or one that is rewritten more than 3 times.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from single_flight_init.hooks import LINES

ROUNDS = 100
LIMITS = {"unrelated": 2.5, "rewritten": 3}
RULES = """\
[guard]
tsc = "yarn typecheck"
"pnpm install" = "single-flight run install"
pytest = { reuse = true }
"""
CLAUDE = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "permission_mode": "default"}


def main():
    scripts = os.path.dirname(sys.executable)
    guard = [shutil.which("single-flight", path=scripts), "guard", "--rewrite"]
    cases = {
        "bare interpreter": ([sys.executable, "-c", "pass"], ""),
        "unrelated: git status": (guard, "git status"),
        "unrelated: cd, pipe and rm": (guard, "cd src && grep -rn foo . | head; rm -f *.log"),
        "unrelated, through the hook line": (["sh", "-c", LINES["claude"]], "git status"),
        "parsed and passed: grep tsc": (guard, "grep tsc AGENTS.md"),
        "refused: npx tsc": (guard, "npx tsc"),
        "rewritten: uv run pytest | tail": (guard, "uv run pytest -q tests/a.py 2>&1 | tail"),
    }
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env["PATH"] = scripts + os.pathsep + env["PATH"]
    times = {name: [] for name in cases}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "single-flight.toml").write_text(RULES)
        for _ in range(ROUNDS):  # In turn, so that a busy moment slows all cases alike.
            for name, (argv, script) in cases.items():
                payload = json.dumps(CLAUDE | {"cwd": folder, "tool_input": {"command": script}})
                start = time.perf_counter()
                done = subprocess.run(argv, input=payload.encode(), env=env, capture_output=True)
                times[name].append(time.perf_counter() - start)
                assert done.returncode == (2 if name.startswith("refused") else 0), done
                assert (b"updatedInput" in done.stdout) == name.startswith("rewritten"), done
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    ratios = {name: median / medians["bare interpreter"] for name, median in medians.items()}
    for name in cases:
        print(f"{name:<34} {medians[name] * 1000:5.1f} ms  {ratios[name]:.2f}x")
    return any(
        ratios[name] > limit
        for kind, limit in LIMITS.items()
        for name in cases
        if name.startswith(kind)
    )


if __name__ == "__main__":
    sys.exit(main())
