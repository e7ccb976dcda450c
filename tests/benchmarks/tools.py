"""Installs the tools that are compared: `python tests/benchmarks/tools.py FOLDER`.

The peers are installed once. single-flight is installed anew from this checkout each time, as users
have it: in a virtualenv that is not the project's, not editable, and with bytecode.
"""

import json
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]
NPM = {"turbo": "2.11.19", "nx": "24.2.1", "wireit": "0.15.0", "vite-plus": "1.12.0"}
PNPM = "10.33.0"  # The release that clack pins.
PYPI = ["go-task-bin==3.55.0", "invoke", "nox"]
PEERS = ("turbo", "nx", "wireit", "go-task", "Vite Task")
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
    into = [*UV, "pip", "install", "--compile-bytecode", "--python", home / "venv"]
    if not (home / "ready").exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / "package.json").write_text(json.dumps({"dependencies": NPM | {"pnpm": PNPM}}))
        subprocess.run(["npm", "install", "--silent", "--no-audit"], cwd=home, check=True)
        subprocess.run([*UV, "venv", "--clear", "-p", sys.executable, home / "venv"], check=True)
        subprocess.run([*into, *PYPI], check=True)
        # A project's PATH gets only these, so that its own Python and test runner are found.
        (home / "bin").mkdir(exist_ok=True)
        for name in ("single-flight", "task"):
            (home / "bin" / name).symlink_to(home / "venv/bin" / name)
        for name in ("nx", "wireit", "vp", "pnpm"):
            (home / "bin" / name).symlink_to(home / "node_modules/.bin" / name)
        (home / "bin/turbo").symlink_to(native_turbo(home))
        (home / "ready").touch()
    ours = ["--reinstall-package", "single-flight", f"{REPOSITORY}[remote]"]
    subprocess.run([*into, *ours], check=True)


def native_turbo(home):
    """The binary itself, without the Node launcher that npm puts in front of it."""
    modules = home / "node_modules"
    return next(iter([*modules.glob("@turbo/*/bin/turbo"), *modules.glob("turbo-*/bin/turbo")]))


if __name__ == "__main__":
    install(Path(sys.argv[1]).absolute())
