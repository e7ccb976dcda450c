"""The values that a function can reach: through its closure, its globals and the code it calls.

- A library's object counts by its public attributes, and a logger, lock or console by little more
  than its type. A function that closes over any other library object is shared only among its
  process's threads.
- The command line counts if the code names `sys.argv` or `parse_args`, or uses a library's object
  that may have been made from it, such as a database connection.
- A flight may show more: a library reads `sys.argv`, or outside source is imported only then. That
  flight is not shared, and the task's later calls count what it showed.

A list or set that the function only adds to, as in `calls.append(x)`, does not count as changed.
The function is then shared within its process, where each caller finds what was added, until
someone else changes its length.
"""

import collections
import functools
import io
import marshal
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

from single_flight.frontends.functions.contents import (
    ATOMS,
    MISSING,
    attributes_of,
    is_machinery,
    items_of,
    without_environment,
)
from single_flight.frontends.functions.names import Names, names_in
from single_flight.keys.loaded import is_library, real_path
from single_flight.model.encoding import Unstable, encode

_LIBRARY_DEPTH = 3  # How many of a library's objects we look through, each inside the last.
_MANY = 1000  # So many plain values are described at one go.
_PRINTABLE = ATOMS - {sentinel}
_ANY_ATTRIBUTE = frozenset({"getattr", "vars", "__dict__", "attrgetter", "getmembers"})
_ANY_GLOBAL = frozenset({"globals", "eval", "exec"})

type Reader = Callable[[], list[object]]


class Reach:
    """One look at all those values. The project's code is followed, and a library's is not."""

    def __init__(self, function: object, task: FunctionType) -> None:
        """`task` is the function inside its decorators. Its package is the project's, anywhere."""
        self.words: list[str] = []  # Equal only for equal values.
        self.mentioned: set[str] = set()  # The names in the code that was reached.
        self.files: set[str] = set()  # The files of that code.
        self.opaque: list[object] = []  # Objects that may hold more than we can see.
        self.enclosed: list[object] = []  # Those of them that `task` closes over.
        self.filled: list[Any] = []  # Lists and sets that the code adds to and never reads.
        self._task = task
        self._package = str(task.__globals__.get("__name__")).partition(".")[0]
        self._seen: dict[int, tuple[int, object]] = {}
        self._watched: list[tuple[str, Reader, list[object]]] = []
        self._namespaces: list[tuple[str, Mapping[str, object], set[str]]] = []
        self._queue = collections.deque((each, task.__name__, 0) for each in (function, task))
        while self._queue:
            while self._queue:
                self._visit(*self._queue.popleft())
            self._read_attributes()

    def change(self) -> str:
        """The name of a variable whose value has changed since."""
        for name, read, before in self._watched:
            now = read()
            if len(now) != len(before) or not all(map(_same, before, now, strict=True)):
                return name
        return ""

    def _include(self, name: str, read: Reader, depth: int = 0) -> None:
        self._describe(name, self._watch(name, read), depth)

    def _watch(self, name: str, read: Reader) -> list[object]:
        self._watched.append((name, read, parts := read()))
        return parts

    def _describe(self, name: str, parts: list[object], depth: int) -> None:
        self.words.append(f"{len(parts)} parts")
        if len(parts) > _MANY and _PRINTABLE.issuperset(map(type, parts)):
            self.words.append(repr(parts))
        else:
            self._queue.extend((part, name, depth) for part in parts)

    def _visit(self, value: Any, name: str, depth: int) -> None:
        if type(value) is LazyImportType:
            value = _if_imported(repr(value).split("'")[1])
        kind = type(value)
        if kind in ATOMS:
            self.words.append(_word(value))
            return
        if issubclass(kind, ModuleType) and not self._is_own_module(value):
            self.words.append(_word(attributes_of(value).get("__name__")))
            return
        if kind not in (tuple, frozenset):  # Whether equal constants are one object is chance.
            if id(value) in self._seen:
                self.words.append(f"as {self._seen[id(value)][0]}")
                return
            self._seen[id(value)] = (len(self._seen), value)
        if kind is FunctionType:
            self._function(value, name)
        elif issubclass(kind, ModuleType):
            self.words.append(real_path(vars(value).get("__file__") or ""))
            self._namespaces.append((value.__name__, vars(value), set()))
        elif issubclass(kind, type):
            self._class(value)
        else:
            self._object(value, name, depth)

    def _function(self, function: FunctionType, name: str) -> None:
        code, scope = function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if not self._is_own(scope.get("__name__"), scope.get("__file__", code.co_filename)):
            self.words.append(_word(f"{scope.get('__name__')}.{code.co_qualname}"))
            # A library's decorator: its arguments count, and its machinery would end all sharing.
            for cell in cells.values():
                self._queue.extend((v, name, 0) for v in items_of(cell) or () if _is_setting(v))
            if wrapped := vars(function).get("__wrapped__"):
                self._queue.append((wrapped, name, 0))
            return
        names = names_in(code)
        self.words += _place_of(code)
        self.files.add(code.co_filename)
        self.mentioned |= names.mentioned
        self._include(f"a default of {function.__name__}", functools.partial(_items, function))
        self._namespaces.append((function.__name__, vars(function), set()))
        everything = _public(scope) if names.mentioned & _ANY_GLOBAL else ()
        for variable in dict.fromkeys((*names.variables, *everything)):
            read: Reader = functools.partial(_variable, scope, variable)
            if variable in cells:
                read = functools.partial(_items, cells[variable])
            if variable in names.only_filled and type(read()[0]) in (list, set, collections.deque):
                self.filled += read()
            elif variable in cells and function is self._task:
                self._include(variable, read, depth=-1)
            else:
                self._include(variable, read)
        modules = filter(self._is_own_module, _imported(names, scope.get("__package__")))
        self._queue.extend((module, name, 0) for module in modules)

    def _class(self, kind: type) -> None:
        if not self._is_own_class(kind):
            self.words.append(_word(f"{kind.__module__}.{kind.__qualname__}"))
            return
        self.words.append(kind.__qualname__)
        self._namespaces.append((kind.__name__, vars(kind), set()))
        # Python and libraries call methods that the project's code never names.
        kinds = (FunctionType, classmethod, staticmethod, property)
        methods = [v for k, v in vars(kind).items() if type(v) in kinds and "__annotate" not in k]
        self._queue.extend((each, kind.__name__, 0) for each in (*kind.__bases__, *methods))

    def _object(self, value: object, name: str, depth: int) -> None:
        """`depth` counts the library's objects around it, and is -1 inside `task`'s closure."""
        kind = type(value)
        self.words.append(kind.__qualname__)
        if own := self._is_own_class(kind):
            self._queue.append((kind, name, 0))
        if is_machinery(value):
            if kind.__module__ == "logging" and hasattr(value, "getEffectiveLevel"):
                self.words.append(f"{value.name} {value.getEffectiveLevel()}")  # type: ignore[attr-defined]
            return
        attributes = attributes_of(value)
        if known := items_of(value) is not None:
            parts = self._watch(name, functools.partial(_items, value))
            self._describe(name, without_environment(parts) if kind is dict else parts, depth)
        if own and "_value_" not in attributes:
            self._include(name, functools.partial(_attributes, value, "__"), depth)
        elif "__wrapped__" in attributes:  # Such as a host's task, which counts its own calls.
            self._queue.append((attributes["__wrapped__"], name, 0))
        elif not known:
            self._library_object(value, name, depth)

    def _library_object(self, value: object, name: str, depth: int) -> None:
        kind, attributes = type(value), attributes_of(value)
        if hasattr(kind, "__next__") and not issubclass(kind, io.IOBase):
            raise Unstable(f"it uses {name}, which is an iterator")
        if kind.__name__ == "_tuplegetter":  # A named tuple's field.
            return
        if depth < _LIBRARY_DEPTH:
            plain = kind.__name__.endswith("Namespace")
            hidden = "__" if plain or kind.__module__ == "configparser" else "_"
            inside = depth if plain else max(depth, 0) + 1
            self._include(name, functools.partial(_attributes, value, hidden), inside)
            if plain or (not attributes and kind.__module__ == "dataclasses"):
                return
        if depth < 0:
            self.enclosed.append(value)
        elif kind is not object:
            self.opaque.append(value)

    def _read_attributes(self) -> None:
        """Of a module or a class, what any of the code names."""
        for owner, namespace, done in self._namespaces:
            wanted = self.mentioned.intersection(namespace)
            if self.mentioned & _ANY_ATTRIBUTE:
                wanted.update(_public(namespace))
            wanted -= {"__dict__", "__name__", "__module__", "__spec__", "__builtins__"}
            if new := sorted(wanted - done):
                done.update(new)
                self.words += new
                for key in new:
                    self._include(f"{owner}.{key}", functools.partial(_variable, namespace, key))
        if not self._queue:  # The code may also give them an attribute that they lack.
            for owner, namespace, _ in self._namespaces:
                read = functools.partial(self._added, namespace, set(namespace))
                self._watched.append((f"an attribute of {owner}", read, []))

    def _added(self, namespace: Mapping[str, object], before: set[str]) -> list[object]:
        added = self.mentioned.intersection(namespace) - before
        # An import adds a module to its package, and Python adds attributes of its own.
        return [k for k in added if type(namespace[k]) is not ModuleType and k[:2] != "__"]

    def _is_own(self, module: object, file: object) -> bool:
        if str(module).partition(".")[0] == self._package != "__main__":
            return True
        return isinstance(file, str) and not is_library(str(module), file)

    def _is_own_module(self, module: object) -> bool:
        found = attributes_of(module)
        if found.get("__name__") == "__main__" and "__file__" not in found:
            return True
        file = found.get("__file__")
        if file is None and (folders := found.get("__path__")):  # A namespace package.
            file = next((f"{folder}/" for folder in folders), None)  # type: ignore[attr-defined]
        return self._is_own(found.get("__name__"), file)

    def _is_own_class(self, kind: type) -> bool:
        if kind.__module__ == self._task.__globals__.get("__name__"):
            return True
        module = sys.modules.get(kind.__module__)
        return module is None or (kind.__module__ != "builtins" and self._is_own_module(module))


def _place_of(code: CodeType) -> list[str]:
    """Where code is written, or the code itself if it has no file."""
    if os.path.isfile(file := real_path(code.co_filename)):
        return [file, code.co_qualname, str(code.co_firstlineno)]
    return [marshal.dumps(code, 2).hex()]  # Version 2 writes no references, which vary.


def _word(value: object) -> str:
    if type(value) is str:  # As it is, so that the key finds the worktree's path in it.
        return f"' {value}"
    if type(value) is sentinel:
        return repr(encode(value))
    return hex(value) if type(value) is int else repr(value)


def _same(before: object, now: object) -> bool:
    if before is now or type(before) is LazyImportType:
        return True
    return type(before) is type(now) and type(now) in ATOMS and before == now


def _items(value: object) -> list[object]:
    return items_of(value) or []


def _variable(namespace: Mapping[str, object], name: str) -> list[object]:
    return [namespace.get(name, MISSING)]


def _attributes(value: object, hidden: str) -> list[object]:
    pairs = attributes_of(value).items()
    return [each for pair in pairs if not str(pair[0]).startswith(hidden) for each in pair]


def _public(namespace: Mapping[str, object]) -> list[str]:
    return sorted(name for name in namespace if not name.startswith("__"))


def _is_setting(value: object) -> bool:
    try:
        encode(value)
    except Unstable:
        return type(value) is FunctionType
    return True


def _if_imported(path: str) -> object:
    """What a lazy import stands for, or else its name. Looking must not import anything."""
    parent, _, name = path.rpartition(".")
    found = sys.modules.get(path) or attributes_of(sys.modules.get(parent)).get(name, path)
    return path if type(found) is LazyImportType else found


def _imported(names: Names, package: str | None) -> Iterator[ModuleType]:
    """The loaded modules that an import inside a function may mean."""
    parts = (package or "").split(".")
    for name in names.imported:
        for size in range(len(parts) + 1):
            path = ".".join(filter(None, [*parts[:size], name]))
            for each in (path, path.partition(".")[0]):
                if module := sys.modules.get(each):
                    yield module
