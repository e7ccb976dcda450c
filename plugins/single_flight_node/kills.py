"""Tells a killed script from a failed one, where a package manager exits 1 for both.

Yarn 1 exits 1 when its script is killed, and so can a run across workspaces. The manager's last
lines name the signal, so the flight has no verdict and is not stored. Yarn 4 reports every killed
program as `SIGHUP`.

`pnpm -r exec`, `pnpm --filter NAME exec` and `pnpm -r --no-bail run` can report a kill like any
failure, so their failures are not stored. `node --run` can even report it as a pass, so a call
around it is never replayed.
"""

import re
lazy import signal

from single_flight import api

_CAUSE = (
    r"(?m)^(?:npm (?:error|ERR!) (?:signal|code) "
    r"|(?:error|.{0,4}ELIFECYCLE.{0,4})? ?Command failed with (?:signal|exit code) \"?"
    r"|The command failed in workspace \S+ with exit code "
    r"|Exit (?:signal:|code:|status) )(SIG[A-Z]+|\d+)\b"
)
_LAST_LINES = 12  # Earlier lines are the script's own, and may only quote such a message.


def signal_behind(tail: bytes) -> int | str | None:
    lines = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", tail.decode(errors="replace")).splitlines()
    text = "\n".join(lines[-_LAST_LINES:])
    causes = re.findall(_CAUSE, text)
    stopped_early = "ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL" in text
    if stopped_early:  # After one package has failed, pnpm itself ends the scripts of the others.
        causes = [cause for cause in causes if cause not in ("SIGTERM", "143")]
    if number := next(filter(None, map(_signal_number, causes)), None):
        return number
    if "ERR_PNPM_VERIFY_DEPS_BEFORE_RUN" in text:
        return "pnpm did not start it; install the dependencies first"
    if "ERR_PNPM_RECURSIVE_" in text and not (stopped_early and causes):
        return "across packages, pnpm reports a kill like any failure"
    # A launcher such as `node --run` passes on the shell's "Killed". make's plugin reads make's.
    if text.endswith("Killed") and not text.endswith("] Killed"):
        return "its launcher reports a kill like any failure"
    return None


def _signal_number(cause: str) -> int | None:
    if cause.isdigit():
        return int(cause) - 128 if api.outcome_of(int(cause)).why else None
    number = signal.Signals.__members__.get(cause)
    return number.value if number else None
