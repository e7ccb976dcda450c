"""Gives Python 3.14 what the staged copy needs of 3.15. It is installed as `sitecustomize`.

Imports must stay lazy, since some are cycles and some work only on POSIX. So each of our modules
gets builtins of its own, which make the import when a name is not found.
"""

import builtins
import types
from importlib.machinery import SourceFileLoader


class LazyNames(dict):
    def __init__(self, namespace):
        super().__init__(vars(builtins))
        self.namespace, self.imports = namespace, {}

    def __missing__(self, name):
        for statement in self.imports[name]:
            exec(statement, self.namespace)
        return self.namespace[name]

    def attribute(self, name):
        if name not in self.imports:
            raise AttributeError(f"module {self.namespace['__name__']!r} has no attribute {name!r}")
        return self[name]


def lazy(namespace, name, statement):
    names = namespace["__builtins__"]
    if isinstance(names, LazyNames) and name not in namespace:
        names.pop(name, None)
        names.imports.setdefault(name, []).append(statement)
        namespace.setdefault("__getattr__", names.attribute)
    else:
        exec(statement, namespace)


def exec_module(loader, module, original=SourceFileLoader.exec_module):
    if module.__name__.startswith("single_flight"):
        module.__builtins__ = LazyNames(vars(module))
    original(loader, module)


class frozendict(dict):
    def __hash__(self):
        return hash(frozenset(self.items()))


class sentinel:
    def __init__(self, name):
        self.__name__ = name

    def __repr__(self):
        return self.__name__


SourceFileLoader.exec_module = exec_module
types.LazyImportType = type("LazyImportType", (), {})
vars(builtins).update(__lazy__=lazy, frozendict=frozendict, sentinel=sentinel)
