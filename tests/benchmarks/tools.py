"""Installs single-flight as users get it, its peers, and a real source tree."""

import json
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
NPM = {"turbo": "2.11.19", "nx": "24.2.1", "wireit": "0.15.0"}
PYPI = ["go-task-bin==3.55.0", "invoke", "nox", "mypy"]
DJANGO = "django==5.2.20"
NO_TELEMETRY = {
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "DO_NOT_TRACK": "1",
    "NX_NO_CLOUD": "true",
    "NX_DAEMON": "true",
    "NX_TUI": "false",
    "npm_config_update_notifier": "false",
}


def install(home):
    """Peers are installed once. We are installed anew, not editable, and with bytecode."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    into = ["pip", "install", "--python", home / "venv"]
    if not (home / "ready").exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / "package.json").write_text(json.dumps({"dependencies": NPM}))
        subprocess.run(["npm", "install", "--silent", "--no-audit"], cwd=home, check=True)
        subprocess.run([*uv, "venv", "--clear", "-p", sys.executable, home / "venv"], check=True)
        subprocess.run([*uv, *into, *PYPI], check=True)
        subprocess.run([*uv, *into, "--no-deps", "--target", home / "django", DJANGO], check=True)
        (home / "ready").touch()
    ours = ["--compile-bytecode", "--reinstall-package", "single-flight", f"{REPOSITORY}[remote]"]
    subprocess.run([*uv, *into, *ours], check=True)


def native_turbo(home):
    """The binary itself, without the Node launcher that npm puts in front of it."""
    modules = home / "node_modules"
    return next(iter([*modules.glob("@turbo/*/bin/turbo"), *modules.glob("turbo-*/bin/turbo")]))
