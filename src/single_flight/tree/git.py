"""Asks git what it tracks and what it ignores."""

import contextlib
import os
import subprocess

from single_flight.workspace.worktree import git_folders

_GIT = ("git", "-c", "core.fsmonitor=false")


class Repository:
    """One worktree or submodule. `works` is false if git is missing or refuses it."""

    def __init__(self, folder: str, index: str = "") -> None:
        self._folder = folder
        # A git hook is given variables that point git at another index or repository.
        moved = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
        self._env = {name: value for name, value in os.environ.items() if name not in moved}
        self._env |= {"GIT_TRACE2": "0"} | ({"GIT_INDEX_FILE": index} if index else {})
        self._asker: subprocess.Popen[bytes] | None = None
        self.works = True

    def run(self, *words: str) -> str:
        with contextlib.suppress(OSError):
            done = subprocess.run(
                [*_GIT, *words],
                cwd=self._folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
            if done.returncode in (0, 1):
                return os.fsdecode(done.stdout)
        self.works = False
        return ""

    def tracked(self) -> list[str]:
        return self.run("ls-files", "-z").split("\0")[:-1]

    def rule_files(self) -> list[str]:
        """The files, other than each `.gitignore`, that git's answers depend on."""
        own, common = git_folders(self._folder)
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        files = [f"{own}/index", f"{common}/info/exclude", f"{settings}/git/ignore"]
        files += [f"{own}/config.worktree", f"{common}/config", f"{settings}/git/config"]
        files += [self._env.get("GIT_CONFIG_GLOBAL", "~/.gitconfig")]
        rows = self.run("config", "--list", "--show-origin", "-z").split("\0")
        for origin, setting in zip(rows[::2], rows[1::2], strict=False):
            config = os.path.join(self._folder, origin.removeprefix("file:"))
            name, _, value = setting.partition("\n")
            files.append(config)
            if name == "core.excludesfile":
                files.append(value)
            elif name.startswith("include") and name.endswith(".path"):  # It may not exist yet.
                files.append(os.path.join(os.path.dirname(config), os.path.expanduser(value)))
                files += [f"{own}/HEAD"] if "onbranch:" in name else []
        return [os.path.join(self._folder, os.path.expanduser(file)) for file in files]

    def ignores(self, path: str) -> bool:
        """Whether git ignores a path. If git cannot say, the path counts."""
        try:
            if self._asker is None:
                self._asker = subprocess.Popen(
                    [*_GIT, "check-ignore", "--stdin", "-z", "-v", "-n", "--no-index"],
                    cwd=self._folder,
                    env=self._env | {"GIT_FLUSH": "1"},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                )
            assert self._asker.stdin and self._asker.stdout
            self._asker.stdin.write(b"./" + os.fsencode(path) + b"\0")
            reply = b""
            while reply.count(b"\0") < 4:
                if not (more := self._asker.stdout.read(65536)):
                    return False
                reply += more
        except OSError:
            return False
        pattern = reply.split(b"\0")[2]
        return bool(pattern) and not pattern.startswith(b"!")

    def close(self) -> None:
        if self._asker:
            self._asker.kill()
            self._asker.communicate()
