"""The names of learned reads, which mean the same in every worktree and on every machine.

A name is a path relative to the worktree, to `~`, to the root, or to one of the toolchain's
landmarks, as in `$venv/bin`. Three kinds stand for more than one path: `^NAME` is that name in
every folder above the worktree, where tools look for their settings; `%NAME` is that name in every
folder on `PATH`; and `*` is the names of all input files.
"""

import functools
import os

from single_flight import api

ABOVE, ON_PATH, ALL_FILES, LANDMARK = "^", "%", "*", "$"

# Installers keep programs here, and put only links to them on `PATH`.
_INSTALLED_AT_HOME = (b".local/lib", b".local/share/uv", b".local/share/pnpm", b".rustup")


class Names:
    def __init__(self, call: api.Call, workspace: api.Workspace) -> None:
        self._call, self._is_portable = call, workspace.is_portable
        self.root = os.fsencode(call.root).rstrip(b"/")
        self.home = os.fsencode(os.path.realpath(call.env.get("HOME") or os.path.expanduser("~")))
        self.above = [os.fsencode(folder) for folder in api.ancestors(call.root)[1:]]
        self.landmarks = {
            LANDMARK + name: os.fsencode(path)
            for name, path in workspace.landmarks.items()
            if path != call.root
        }

    @functools.cached_property
    def on_path(self) -> list[bytes]:
        entries = self._call.env.get("PATH", "").split(os.pathsep)
        folders = (os.path.realpath(os.path.join(self._call.folder, each)) for each in entries)
        return [*map(os.fsencode, dict.fromkeys(folders))]

    def name_of(self, path: bytes) -> str:
        for folder, start in self._starts:
            if path.startswith(folder) and path[len(folder) : len(folder) + 1] in (b"", b"/"):
                name = start + os.fsdecode(path[len(folder) :])
                return name[2:] if name[:2] == "./" and name[2] not in "^%*$~" else name
        return os.fsdecode(path)

    def path_of(self, name: str) -> bytes:
        path = os.fsencode(name)
        if name[0] in "/~":
            return path if name[0] == "/" else self.home + path[1:]
        if name[0] == LANDMARK:
            start = name.partition("/")[0]
            return self.landmarks.get(start, b"/dev/null/") + path[len(start) :]
        return (
            os.path.normpath(self.root + b"/" + path) if name[0] == "." else self.root + b"/" + path
        )

    def leads_to_landmark(self, folder: bytes) -> bool:
        return folder in self._ways

    @functools.cached_property
    def _ways(self) -> set[bytes]:
        folders = map(os.fsdecode, (self.root, *self.landmarks.values()))
        return {os.fsencode(each) for folder in folders for each in api.ancestors(folder)}

    @functools.cached_property
    def _starts(self) -> list[tuple[bytes, str]]:
        """The folders that names start from, the innermost first."""
        starts = {folder: name for name, folder in self.landmarks.items()}
        for folder in self._tools_at_home() if "$home" in self.landmarks else ():
            starts.setdefault(folder, "$home" + os.fsdecode(folder[len(self.home) :]))
        starts |= {self.home: "~", self.root: "."}
        starts.pop(b"/", None)
        return sorted(starts.items(), key=lambda each: -len(each[0]))

    def _tools_at_home(self) -> list[bytes]:
        """Unlike the rest of the home folder, these hold nothing private."""
        wide = (self.home, self.home + b"/.local", *self.above)
        folders = [
            folder if os.path.dirname(folder) in wide else os.path.dirname(folder)
            for folder in self.on_path
            if folder.startswith(self.home + b"/")
            and not (folder + b"/").startswith(self.root + b"/")
            and folder not in wide
        ]
        return folders + [self.home + b"/" + each for each in _INSTALLED_AT_HOME]
