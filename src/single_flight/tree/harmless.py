"""The closed lists of untracked files that are no input. Every other file in a worktree is one."""

import fnmatch
import re
from collections.abc import Callable


def _any_of(globs: str) -> Callable[[str], object]:
    """Tests a name. Plain names are looked up, which is what most walks spend their time on."""
    words = globs.split()
    names = {word for word in words if "*" not in word}
    match = re.compile("|".join(fnmatch.translate(w) for w in words if w not in names)).match
    return lambda name: name in names or match(name)


# Caches, which their tools check for themselves, and what editors and file managers leave.
is_cache = _any_of("""
    .git .single-flight node_modules __pycache__ .mypy_cache .pytest_cache .ruff_cache .hypothesis
    .import_linter_cache .grimp_cache .nox .tox .cache .turbo .nx .wireit .task .parcel-cache .vite
    .eslintcache .stylelintcache .dmypy.json .swc .gradle .pnpm-store .direnv
    .DS_Store Thumbs.db .*.swp .*.swo .#*
""")
# The same for paths, at any depth.
is_cache_path = re.compile(
    r"(?:^|/)(?:\.next/(?:cache|trace[^/]*|dev/(?!types)[^/]+)|\.yarn/install-state\.gz|\.angular/cache"
    r"|target/(?:debug|release)/(?:incremental|deps|build|\.fingerprint)"
    r"|\.claude/settings\.local\.json)\Z"
).search
# These could be source, so they are harmless only where git ignores them.
is_log = _any_of("*.log *.log.[0-9]* log logs nohup.out")
is_scratch = _any_of("""
    *~ #*# *.tsbuildinfo *.egg-info *.prof .idea .vscode .history .aider* bazel-*
""")

# Reports. A result remembers those that its flight left.
is_report = _any_of("""
    .coverage .coverage.* coverage.xml coverage.json coverage.out coverage.lcov coverage-*.json
    lcov.info junit*.xml *-junit.xml nosetests.xml TEST-*.xml test-results.* test-report.*
    report.xml report.html htmlcov playwright-report .nyc_output
""")
# These folders hold reports if git ignores them, or if they have one of the marks.
REPORT_FOLDERS = frozenset({"coverage", "test-results", "test-reports"})
REPORT_MARKS = ("lcov.info", "coverage-final.json", "clover.xml", ".last-run.json", "junit.xml")
