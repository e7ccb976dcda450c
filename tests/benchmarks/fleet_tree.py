"""A tree in which agents edit and run checks, and which remembers each state that it was in."""

import os
import shutil
import subprocess
import threading
import time
from pathlib import Path

from fleet_projects import git
from fleet_tools import OURS, calls
from measure import user_environment
from tools import NO_TELEMETRY


class Tree:
    """A state is a commit and the failures that are planted in it, such as `1a2b3c lint`."""

    def __init__(self, root, history, tool, tools):
        self.root, self.history, self.project, self.tool = root, history, history.project, tool
        self.commit, self.planted = self.project.last, []
        self.states, self.settled = [], 0
        self.lock = threading.RLock()
        self.env = user_environment(**NO_TELEMETRY, HOME=str(root.parent / "home"))
        self.env["SINGLE_FLIGHT_HOME"] = str(root.parent / "home/single-flight")
        if tool == OURS[1]:
            self.env["SINGLE_FLIGHT_LEARN"] = "0"
        self.env.pop("CI", None)  # Some tools drop their cache or daemon for it.
        own = [root / ".venv/bin"] if self.project.manager == "npm" else []
        if tool == "go-task":  # The others find a package's programs themselves.
            own += [root / "node_modules/.bin", root / "packages/core/node_modules/.bin"]
        self.env["PATH"] = os.pathsep.join(map(str, [*own, tools / "bin", os.environ["PATH"]]))
        self._tools = tools

    def reset(self, revision):
        """Only the installed dependencies stay. All caches go."""
        git(self.root, "reset", "-q", "--hard", revision)
        git(self.root, "clean", "-qxfd", "-e", "node_modules", "-e", ".venv")
        for modules in ("node_modules", "packages/*/node_modules"):
            for cache in (".cache", ".vite*"):
                for path in self.root.glob(f"{modules}/{cache}"):
                    shutil.rmtree(path)
        nx = self.root / "node_modules/nx"  # nx runs only if the workspace has it.
        nx.unlink(missing_ok=True)
        if self.tool == "nx":
            nx.parent.mkdir(exist_ok=True)
            nx.symlink_to(self._tools / "node_modules/nx")

    def edit(self, commit, planted):
        with self.lock:
            files = self.history.changes(self.commit, commit)
            for check in {*self.planted, *planted}:
                path, line = self.project.plants[check]
                files[path] = git(self.history.root, "show", f"{commit}:{path}")
                if check in planted:
                    files[path] += f"{line}\n".encode()
            self.commit, self.planted = commit, planted
            self.states.append(" ".join([commit, *sorted(set(planted))]))
            for path, content in files.items():
                _write(self.root / path, content)
            self.settled = len(self.states) - 1

    def save(self):
        with self.lock:
            git(self.root, "add", "-A")
            git(self.root, "commit", "-q", "--allow-empty", "-m", "work")

    def check(self, name):
        """`name` is one of the project's checks, or a test file."""
        tasks, arguments = self.project.checks.get(name), []
        if not tasks:
            suite = self.project.checks["suite"]
            tasks = [task for task in suite if Path(name).is_relative_to(task.folder)]
            arguments = [os.path.relpath(name, tasks[0].folder)]
        first, began = self.settled, time.perf_counter()
        for folder, argv in calls(self.tool, self.project, tasks, arguments):
            with (self.root.parent / f"{self.tool}.log").open("ab") as log:
                done = subprocess.run(
                    argv,
                    cwd=self.root / folder,
                    env=self.env | {"PWD": str(self.root / folder)},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
                title = f"\n=== {self.root.name}: {' '.join(argv)}: {done.returncode}\n"
                log.write(title.encode() + done.stdout)
            if done.returncode:
                break
        return {
            "tree": self.root.name,
            "check": name,
            "passed": not done.returncode,
            "seconds": time.perf_counter() - began,
            "states": self.states[first:],
        }


def _write(path, content):
    if content is None:
        path.unlink()
    elif not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
