"""Git's state, which counts for a task that asks git, and how we see that a task does."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping

from single_flight.keys.environment import HOOK_VARIABLES
from single_flight.model.key import Memo
from single_flight.system.paths import within
from single_flight.tree.memo import memoize
from single_flight.workspace import state
from single_flight.workspace.folders import Workspace
from single_flight.workspace.worktree import git_folders
lazy from single_flight.tree.git import Repository

TRACE = "GIT_TRACE2"
VARIABLES, CONFIG = "a git variable", "git's config"
_SUFFIX = ".git-trace"


def git_state(workspace: Workspace, env: Mapping[str, str]) -> dict[str, str]:
    """A digest of each thing that git could tell a task in this worktree."""
    index = os.path.join(
        workspace.root, env.get("GIT_INDEX_FILE") or f"{git_folders(workspace.root)[0]}/index"
    )
    found = memoize(workspace, "git", lambda memo: _read(workspace.root, index, memo), [index])
    given = {name: workspace.relative(env[name]) for name in HOOK_VARIABLES if name in env}
    return found | {VARIABLES: state.digest(given)}


def _read(root: str, index: str, memo: Memo) -> dict[str, str]:
    if not memo.watch(f"{root}/.git"):
        return {}
    own, common = git_folders(root)
    # Git replaces a ref by renaming, which its folder's stamps show.
    for path in (
        index,
        f"{own}/HEAD",
        f"{own}/reftable",
        f"{common}/packed-refs",
        f"{common}/reftable",
    ):
        memo.watch(path)
    folders = [f"{common}/refs"]
    for folder in folders:
        folders += filter(os.path.isdir, (f"{folder}/{name}" for name in memo.names(folder)))
    settings = [
        f"{common}/config",
        f"{common}/info/exclude",
        f"{common}/shallow",
        f"{own}/MERGE_HEAD",
    ]
    git = Repository(root, index)
    refs = git.run("show-ref", "--head").splitlines()
    tags = [ref for ref in refs if " refs/tags/" in ref]
    parts = {
        "the git commit": refs[:1],
        "the git branch": git.run("branch", "--show-current"),
        "a git tag": tags,
        "a git ref": sorted({*refs[1:]} - {*tags}),
        # Git rewrites the index on a mere refresh, so only its entries count.
        "git's index": git.run("ls-files", "--stage", "-v", "-z"),
        CONFIG: [state.digest(memo.read(path)) for path in settings],
    }
    if not git.works:
        memo.distrust(index)
    return {name: state.digest(part) for name, part in parts.items()}


def is_our_trace(path: str) -> bool:
    return path.endswith(_SUFFIX)


class GitTrace:
    """A file in which every git process of a flight notes its repository.

    A flight inside another writes to the outer one's, so both learn that git was asked.
    """

    def __init__(self, workspace: Workspace, env: Mapping[str, str]) -> None:
        self._root = workspace.root
        self._owned = TRACE not in env
        name = f"flights/{os.urandom(8).hex()}{_SUFFIX}"
        places = [f"{folder}/{name}" for folder in workspace.own] if self._owned else [env[TRACE]]
        self.variables: dict[str, str] = {}
        self._start = 0
        for path in filter(is_our_trace, places):
            with contextlib.suppress(OSError), open(state.create(path), "ab") as file:
                self.variables, self._start = {TRACE: path}, file.tell()
                break

    @contextlib.contextmanager
    def exported(self) -> Iterator[None]:
        """For a function, whose processes get this process's variables."""
        os.environ.update(self.variables)
        try:
            yield
        finally:
            if self._owned:
                os.environ.pop(TRACE, None)

    def asked(self) -> tuple[bool, bool]:
        """Whether git ran, and whether it may have been asked about this worktree."""
        ran, repositories = False, set()
        try:
            with open(self.variables[TRACE], "rb") as file:
                file.seek(self._start)
                for line in file:
                    ran = True
                    if found := re.search(rb"(?:^|\s)worktree (/.*|\w:.*?)\r?$", line):
                        repositories.add(os.path.normpath(os.fsdecode(found[1])))
        except KeyError, OSError:  # With no trace of our own, anything may have been asked.
            return True, True
        return ran, ran and (
            not repositories or any(within(each, self._root) for each in repositories)
        )

    def remove(self) -> None:
        if self._owned and self.variables:
            state.remove(self.variables[TRACE])


def tell_outer_flight(workspace: Workspace, env: Mapping[str, str]) -> None:
    """A call that is answered without running git still rests on git's state, as does its host."""
    if is_our_trace(path := env.get(TRACE, "")):
        with contextlib.suppress(OSError), open(path, "r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(os.fsencode(f"worktree {workspace.root}\n"))
