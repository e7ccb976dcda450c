"""The git commit and tags, which builds embed."""

import os

from single_flight import state
from single_flight.keys.memo import Memo
from single_flight.worktree import git_folders
lazy from single_flight.keys.git import Repository


def revision(root: str, memo: Memo) -> dict[str, str]:
    own, common = git_folders(root)
    # git replaces a ref by renaming, which its folder's stamps show.
    for path in (f"{own}/HEAD", f"{own}/reftable", f"{common}/packed-refs", f"{common}/reftable"):
        memo.watch(path)
    folders = [f"{common}/refs/heads", f"{common}/refs/tags"]
    for folder in folders:
        folders += filter(os.path.isdir, (f"{folder}/{name}" for name in memo.names(folder)))
    git = Repository(root)
    return {
        "the git commit": git.run("rev-parse", "-q", "--verify", "HEAD")[:12],
        "a git tag": "#" + state.digest(git.run("show-ref", "--tags")),
    }
