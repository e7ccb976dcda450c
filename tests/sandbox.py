"""A sandbox like those of coding agents, made with bubblewrap."""

import sys
from pathlib import Path

from harness import REPOSITORY, need


def hidden_by_tmp(*folders):
    """The outermost of the folders and their targets that are under /tmp.

    The others can be seen already, and bubblewrap refuses to mount on one that is a symlink.
    """
    paths = {path for each in map(Path, folders) for path in (each, each.resolve())}
    hidden = {path for path in paths if path.is_relative_to("/tmp")}
    return sorted(path for path in hidden if hidden.isdisjoint(path.parents))


def sandboxed(project, argv, writable=None):
    """A command that can write only the worktree, less `.git`, or else only `writable`.

    It has a private /tmp and no network, and its processes are hidden and die with it.
    """
    root, git = project.root, project.root / ".git"
    words = [need("bwrap"), "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/"]
    words += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    for folder in hidden_by_tmp(project.folder, REPOSITORY, sys.prefix, sys.base_prefix):
        words += ["--ro-bind", folder, folder]
    for folder in [project.controls, *([root] if writable is None else writable)]:
        words += ["--bind", folder, folder]
    return [*words, "--ro-bind", git, git, "--", *argv]
