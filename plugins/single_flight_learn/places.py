"""What kind of place a path is in, which decides whether using it counts."""

import functools
import os
import re

from single_flight import api

COUNTED, CACHE, GIT, OURS = "counted", "cache", "git", "ours"

# What every process reads of the machine itself, and what changes with its network.
_SYSTEM = re.compile(
    rb"/(proc|sys|dev|run|var/run|var/lib/dbus)(/|$)"
    rb"|/etc/(ld\.so\.|(passwd|group|nsswitch\.conf|resolv\.conf|hosts|hostname|machine-id)$)"
).match
# The caches of installers and tools, beyond those that are known by one name wherever they are.
_IN_HOME = re.compile(
    rb"/(\.npm|\.yarn/berry|\.bun/install/cache|\.config/configstore|\.local/state|\.config/go/telemetry"
    rb"|\.local/share/(pnpm/store|virtualenv)|\.cargo/(registry|git|\.[\w-]*cache[\w-]*))$"
).match
_IN_TEMPORARY = re.compile(
    rb"/(pytest-of-[^/]*|(node|v8)-compile-cache[^/]*|jest[_\w]*|tsx-\w+|uv-[\w-]+\.lock)(/|$)"
).match
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX", "GOCACHE", "npm_config_cache")
# Tools read what is in these as they would any other file.
_NO_CACHES = ("node_modules", ".git", ".nox", ".tox")


class Places:
    def __init__(self, call: api.Call, home: bytes) -> None:
        def real(path: str) -> bytes:
            return os.fsencode(os.path.realpath(os.path.join(call.folder, path)))

        self._root, self._home, env = os.fsencode(call.root), home, call.env
        self.temporary = real(env.get("TMPDIR") or "/tmp")
        named = [
            value
            for name, value in env.items()
            if name in _CACHE_VARIABLES or re.fullmatch(r"(UV|PIP|MYPY|RUFF)_CACHE_DIR", name)
        ]
        self._known = {real(folder): CACHE for folder in named if folder}
        self._known |= {real(folder): GIT for folder in api.git_folders(call.root)}
        self._known |= {real(api.cache_folder()): OURS, real(f"{call.root}/.single-flight"): OURS}
        # A worktree may itself be in a cache or a temporary folder, and so may what is beside it.
        self._known |= {os.fsencode(folder): COUNTED for folder in api.ancestors(call.root)}
        folders = (real(folder) for folder in env.get("PATH", "").split(os.pathsep))
        self._tools = tuple(
            os.path.dirname(folder) + b"/" for folder in folders if folder.endswith(b"/bin")
        )
        self.kind = functools.cache(self._kind)

    def is_system(self, path: bytes) -> bool:
        return bool(_SYSTEM(path)) and not path.startswith(self._root)

    def may_be_relative(self, path: bytes) -> bool:
        """Whether a task may have reached an outside path from the worktree, as in `../library`."""
        common = os.path.commonpath([path, self._root])
        if common == b"/" or (common == self._home and path.startswith(common + b"/.")):
            return False
        return not any(path.startswith(tool) for tool in self._tools if len(tool) > len(common) + 1)

    def _kind(self, path: bytes) -> str:
        if known := self._known.get(path):
            return known
        folder, name = os.path.split(path)
        if (kind := self.kind(folder)) != COUNTED:
            return COUNTED if kind == CACHE and _holds_packages(path) else kind
        text = os.fsdecode(name)
        if text == ".single-flight":
            return OURS
        if (api.is_cache(text) and text not in _NO_CACHES) or text.endswith(".tsbuildinfo"):
            return CACHE
        if folder.endswith(b"/node_modules") and text in (
            ".vite-temp",
            ".tmp",
            ".vitest",
            ".vitest-cache",
        ):
            return CACHE
        in_home = path.startswith(self._home) and _IN_HOME(path, len(self._home))
        in_temporary = folder == self.temporary and _IN_TEMPORARY(path, len(folder))
        return CACHE if in_home or in_temporary or api.is_cache_path(os.fsdecode(path)) else COUNTED


def _holds_packages(path: bytes) -> bool:
    """Poetry, direnv and npx keep environments among caches, and change them in place."""
    return path.endswith(b"/node_modules") or os.path.exists(path + b"/pyvenv.cfg")
