"""Works out what a Node build writes. Only a build whose every file is known gets `outputs`."""

import os
import re
import subprocess
from pathlib import Path
from typing import cast

from single_flight import api
from single_flight_init import kinds
from single_flight_init.kinds import COMPILERS
from single_flight_node.tsconfig import Project

# Each bundler, and the start of its config's name. It writes to dist unless it is told otherwise.
_BUNDLERS = {
    "obuild": "build",
    "tsdown": "tsdown",
    "tsup": "tsup",
    "unbuild": "build",
    "vite build": "vite",
}
_REDIRECTS = re.compile(r"(?i)\b(out_?dir|root|sveltekit|nitro|remix|reactRouter|onSuccess)\b")
_FOLDER_FLAGS = ("--outDir", "--out-dir", "--outdir", "--outfile", "-d")
_PROJECT_FLAGS = ("-b", "--build", "-p", "--project", "--pretty", "--force", "--verbose")


class _Disk:
    """What `Project` needs of a memo."""

    def watch(self, path: str) -> bool:
        return os.path.exists(path)

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes() if os.path.isfile(path) else b""


def tsconfig(path: Path) -> Project:
    file = path / "tsconfig.json" if path.is_dir() else path
    return Project(os.path.normpath(file), cast(api.Memo, _Disk()))


def outputs(folder: Path, commands: list[list[str]]) -> list[str] | None:
    """All that the commands write, relative to the folder, or None if that is not known."""
    found: list[str] = []
    removed: list[str] = []
    for argv in commands:
        program, *words = inner = api.innermost(argv)
        if any(re.search(r"[$>]", word) for word in argv):
            return None
        if program in ("rm", "rimraf", "premove", "del-cli"):
            removed += [os.path.normpath(word) for word in words if not word.startswith("-")]
        elif kinds.classify("", [inner]).kind is not kinds.Kind.CHECK:
            written = _compiled(folder, words) if program in COMPILERS else _bundled(folder, inner)
            if written is None:
                return None
            found += written
    # The paths go into a script or a makefile, where any other character could be taken for code.
    plain = all(re.fullmatch(r"!?[\w.][\w./@-]*", path) for path in found)
    known = plain and {*removed} <= {*found} and all(is_generated(folder, each) for each in found)
    return list(dict.fromkeys(found)) if known else None


def _compiled(folder: Path, words: list[str]) -> list[str] | None:
    builds = bool({"-b", "--build"} & {*words})
    if builds and "--noEmit" in words:
        return []
    if any(word.startswith("-") and word not in _PROJECT_FLAGS for word in words):
        return None
    pending = [folder / word for word in words if not word.startswith("-")] or [folder]
    seen, written = set(), []
    while pending:
        try:
            project = tsconfig(path := pending.pop(0))
        except api.UsageError, OSError:
            return None
        if path.suffix != ".json" and not path.is_dir():  # Given a source file, it reads no config.
            return None
        if project.configs[0] in seen:
            continue
        seen.add(project.configs[0])
        pending += map(Path, project.references if builds else [])
        if (emitted := _emitted(project, builds)) is None:
            return None
        written += [Path(os.path.relpath(path, folder)).as_posix() for path in emitted]
    return written


def _emitted(project: Project, builds: bool) -> list[str] | None:
    options = project.options
    if options.get("noEmit") or (project.listed == {"files": []}):
        return []
    if not (project.complete and options.get("outDir")) or options.get("outFile"):
        return None
    folders = [options[name] for name in ("outDir", "declarationDir") if options.get(name)]
    if not (builds or options.get("incremental") or options.get("composite")):
        return folders
    # The compiler's record of what it has built must be restored with what it lists.
    name = os.path.splitext(project.configs[0])[0] + ".tsbuildinfo"
    beside = os.path.relpath(name, options.get("rootDir") or project.folder)
    record = options.get("tsBuildInfoFile") or os.path.normpath(os.path.join(folders[0], beside))
    return folders if api.within(record, folders[0]) else [*folders, record]


def _bundled(folder: Path, argv: list[str]) -> list[str] | None:
    words = [part for word in argv for part in word.split("=", 1)]
    named = [words[at + 1] for at, word in enumerate(words[:-1]) if word in _FOLDER_FLAGS]
    if argv[0] in ("babel", "esbuild", "swc"):
        return [os.path.normpath(named[-1])] if named else None
    is_next = argv[:2] == ["next", "build"]
    config = "next" if is_next else _BUNDLERS.get(argv[0]) or _BUNDLERS.get(" ".join(argv[:2]))
    if not config or {"-c", "--config", "--onSuccess"} & {*words}:
        return None
    files = [path for path in folder.glob(f"{config}.config.*") if path.is_file()]
    settings = "".join(path.read_text("utf-8", "replace") for path in files)
    if is_next:
        moved = re.search(r"""\bdistDir\b|["']export["']""", settings)
        return None if moved else [".next", "!.next/cache"]
    if named:
        return [os.path.normpath(named[-1])]
    return None if _REDIRECTS.search(settings) else ["dist"]


def is_generated(folder: Path, path: str) -> bool:
    """Outputs are no inputs, so a folder that may hold source must not be among them."""
    if not (folder / path).exists():
        return True
    try:
        ask = ["git", "check-ignore", "--quiet", "--", path]
        return subprocess.run(ask, cwd=folder, capture_output=True).returncode == 0
    except OSError:
        return False
