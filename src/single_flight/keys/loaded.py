"""A function runs the code that its process loaded, which may no longer be the code on disk."""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Iterable, Iterator

from single_flight.model.call import Call, Task
from single_flight.system import files
from single_flight.system.paths import relative_path, within
from single_flight.system.startup import began

# The decorator imports this module. What was loaded before it may be as old as the process.
_EARLIER = frozenset(sys.modules)
_IMPORTED = time.time_ns() - time.process_time_ns()  # Less a margin for stamps, which lag.
_STANDARD = os.path.dirname(os.path.realpath(os.__file__))
_INSTALLED = frozenset({"site-packages", "dist-packages"})

real_path = functools.cache(os.path.realpath)


def is_library(module: str, file: str) -> bool:
    """Whether a module is Python's, ours or an installed one, which the toolchain covers."""
    if module.startswith("single_flight") or file.startswith("<frozen"):
        return True
    return not file.startswith("<") and _is_library_folder(os.path.dirname(file))


@functools.cache
def _is_library_folder(folder: str) -> bool:
    real = os.path.realpath(folder)
    if not _INSTALLED.isdisjoint((*folder.split(os.sep), *real.split(os.sep))):
        return True
    extensions = os.path.join(real_path(sys.base_exec_prefix), "DLLs")  # Windows has them apart.
    scripts = real_path(os.path.dirname(sys.executable))
    return within(real, _STANDARD) or real in (extensions, scripts)


def _modules() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        if type(module) is type(sys) and isinstance(path := vars(module).get("__file__"), str):
            yield name, path


def outside_sources(root: str, reached: Iterable[str]) -> set[str]:
    """The loaded files, and the `reached` ones, that are neither the worktree's nor a library's."""
    loaded = [*_modules(), *(("", path) for path in reached)]
    paths = {real_path(path) for name, path in loaded if not is_library(name, path)}
    return {path for path in paths if not within(path, root) and os.path.isfile(path)}


def search_path() -> list[str]:
    """The folders where an import may find source that is no library's."""
    return [os.path.realpath(each) for each in sys.path if not _is_library_folder(str(each))]


def load_times(task: Task, root: str | None = None) -> dict[str, int]:
    """When each loaded file may first have been read. A `root` omits libraries outside it."""
    start = min(_IMPORTED, began())
    times = dict.fromkeys(task.files, start)
    for name, path in _modules():
        if not root or not is_library(name, path) or within(real_path(os.path.dirname(path)), root):
            times.setdefault(os.path.abspath(path), start if name in _EARLIER else _IMPORTED)
    return times


def edited_since_import(call: Call) -> str:
    """A loaded file of the project that has been written since the process may have read it."""
    root = call.root
    for path, since in load_times(call.task, root).items():
        with contextlib.suppress(OSError):
            if _written_since(path, since):
                return relative_path(path, root)
    return ""


def _written_since(path: str, moment: int) -> bool:
    """uv stamps an installed file by linking it into another virtualenv, which changes nothing."""
    if files.changed_at(path) <= moment:
        return False
    above, installed, _ = path.rpartition("site-packages")
    if not installed or os.stat(path).st_mtime_ns > moment:
        return True
    # An upgrade may keep the file's old time, but it writes a new record of the package.
    with os.scandir(above + installed) as entries:
        records = [entry.path for entry in entries if entry.name.endswith(".dist-info")]
    return any(files.changed_at(record) > moment for record in records)
