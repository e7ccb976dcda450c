"""The latest Node tools, installed from the npm registry once a day for all tests and workers."""

import datetime
import fcntl
import json
import os
import subprocess

from harness import REPOSITORY, need


def package(name):
    """The folder of a package's latest release. Tests do not write there."""
    npm = need("npm")
    home = REPOSITORY / ".node_cache" / name.replace("/", "-")
    home.mkdir(parents=True, exist_ok=True)
    installed = home / f"installed-{datetime.date.today()}"
    with open(home / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists():
            # The install scripts of pnpm and bun put their native programs in place.
            (home / "package.json").write_text(json.dumps({"allowScripts": {name: True}}))
            quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--no-update-notifier"]
            subprocess.run([npm, "install", f"{name}@latest", *quiet], cwd=home, check=True)
            installed.touch()
    return home / "node_modules" / name


def provide(project, *names):
    """Put the packages' programs on a project's PATH, and keep their state in its own folder."""
    folders = [str(package(name).parents[name.count("/")] / ".bin") for name in names]
    project.env = {k: v for k, v in project.env.items() if not k.lower().startswith("npm_")}
    project.env = {k: v for k, v in project.env.items() if not k.startswith("XDG_")} | {
        "PATH": os.pathsep.join([*folders, project.env["PATH"]]),
        "HOME": str(project.folder / "home"),
        "npm_config_update_notifier": "false",
    }
