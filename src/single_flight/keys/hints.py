"""What a task's words show that it reads, where watching git and the worktree would not."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from single_flight.workspace import state

# Flags of tools that may read git's files themselves, and launchers that drop git's trace.
_GIT_WORDS = (
    r"(?i)(?<!\S)--(staged|changed|affected|since|only-?changed|changed-?since|new-from-rev)\b"
    r"|\.git/|(?<![\w.-])(tox|env -i)(?![\w.-])"
)
_GIT_CODE = r"\.git/(HEAD|refs|index)|(import|from) (git|pygit2|dulwich)\b|isomorphic-git"
_OWN_CACHES = {
    r"--(lf|last-failed|ff|failed-first)\b": ".pytest_cache/v/cache/lastfailed",
    r"--(sw|stepwise)\b": ".pytest_cache/v/cache/stepwise",
    r"--last-failed\b": "test-results/.last-run.json",
}
_UNSEEN_CACHE = r"--only-?[fF]ailures\b|\bjest\b.* -f\b"  # Jest keeps that in a temporary folder.
_READS_REPORTS = (
    r"\b(coverage|nyc|c8)[\"',\s]+(report|xml|html|json|lcov|combine|check-coverage)\b"
    r"|--cov-append|diff[-_]cover|genhtml|tool\W+cover\b"
)
_WRITES_REPORTS = r"coverage\W+(run|combine)\b|--cov\b|--coverage\b|-coverprofile"
_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini", "package.json")
_LONGEST_SCRIPT = 1 << 18


class Hints(NamedTuple):
    asks_git: bool
    caches: list[str]  # Files of a tool's own cache that decide what it does.
    unseen_cache: bool
    reads_reports: bool
    writes_reports: bool


def read_hints(words: str, scripts: Sequence[str], folders: Sequence[str]) -> Hints:
    """`folders` are those from the call's up to its worktree, where tools look for settings."""
    code = "\n".join([words, *map(_text, scripts)])
    settings = [_text(f"{folder}/{name}") for folder in folders for name in _SETTINGS]
    # Settings describe many tasks. Only what a tool adds to each call of it applies to this one.
    added = " ".join(re.findall(r"addopts\s*=\s*(?:\[[^]]*|.*(?:\n[ \t].*)*)", "\n".join(settings)))
    if re.search(r"\b(npm|pnpm|pn|yarn|bun|tox|poe|hatch)\b", words):
        added = "\n".join(settings)
    text = f"{code}\n{added}"
    caches = [path for flag, path in _OWN_CACHES.items() if re.search(flag, text)]
    return Hints(
        asks_git=bool(re.search(_GIT_WORDS, words) or re.search(_GIT_CODE, code)),
        caches=[f"{folder}/{path}" for folder in folders for path in caches],
        unseen_cache=bool(re.search(_UNSEEN_CACHE, words)),
        reads_reports=bool(re.search(_READS_REPORTS, text)),
        writes_reports=bool(re.search(_WRITES_REPORTS, text)),
    )


def _text(path: str) -> str:
    small = os.path.isfile(path) and os.path.getsize(path) <= _LONGEST_SCRIPT
    return os.fsdecode(state.read(path)) if small else ""
