"""Finds the worktree around a folder, its git folders and its config files, without running git."""

import os

from single_flight.model.errors import UsageError
from single_flight.system.paths import ancestors, first_line, within
lazy from single_flight.system.files import user_cache

STATE = ".single-flight"
CONFIGS = ("single-flight.toml", "pyproject.toml")


def cache_folder() -> str:
    """The folder of the machine's state."""
    home = os.environ.get("SINGLE_FLIGHT_HOME") or os.path.join(user_cache(), "single-flight")
    return os.path.abspath(os.path.expanduser(home))


def local_folder(root: str) -> str:
    """A worktree's own state. A repository cannot know its name, so cannot ship any."""
    return os.path.join(root, STATE, f"{os.stat(root).st_ino:x}")


def git_root(folder: str) -> str | None:
    return next((up for up in ancestors(folder) if os.path.exists(f"{up}/.git")), None)


def find_root(folder: str, declared_in: str) -> str:
    """The worktree of a call made in `folder`, of a task declared in the folder `declared_in`."""
    if root := git_root(folder):
        return root
    if "site-packages" in declared_in.split(os.sep):
        declared_in = folder
    for up in ancestors(folder):
        declares = up == declared_in != folder
        if declares or any(os.path.isfile(f"{up}/{name}") for name in CONFIGS):
            return up
    holds_everything = folder in (os.path.dirname(folder), os.path.expanduser("~"))
    if within(declared_in, folder) and not holds_everything:
        return folder
    return git_root(declared_in) or declared_in


def git_folders(root: str) -> tuple[str, str]:
    """A worktree's own git folder, and the one that it shares with the repository's others."""
    own = os.path.join(root, ".git")
    if pointer := first_line(own).removeprefix("gitdir: "):
        own = os.path.join(root, pointer)
    return own, os.path.realpath(os.path.join(own, first_line(f"{own}/commondir")))


def config_files(folder: str) -> list[tuple[str, bytes]]:
    """The path and content of each config file from a folder up to its worktree, nearest first."""
    root = find_root(folder, folder)
    found = []
    for up in ancestors(folder):
        for name in CONFIGS:
            path = os.path.join(up, name)
            if not os.path.isfile(path):
                continue
            try:
                with open(path, "rb") as file:
                    data = file.read()
            except OSError as error:
                raise UsageError(f"{path}: {error.strerror}") from None
            # A pyproject.toml that does not mention us is not ours to parse or to complain about.
            if name == CONFIGS[0] or b"single-flight" in data or b"tool.single_flight" in data:
                found.append((path, data))
        if up == root:
            break
    return found
