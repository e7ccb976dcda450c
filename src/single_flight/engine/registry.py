"""Loads the plugins."""

import _thread
import sys
from collections.abc import Iterable
from types import ModuleType

import pluggy

from single_flight import hookspecs
from single_flight.model.errors import UsageError
from single_flight.system import discovery


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Most of a module's names are no hooks, and pluggy's own look at each is slow."""
        if type(plugin) is ModuleType and not callable(vars(plugin).get(name)):
            return None
        return super().parse_hookimpl_opts(plugin, name)


_lock = _thread.RLock()
_manager = _Manager("single_flight")
_manager.add_hookspecs(hookspecs)


def hooks() -> pluggy.HookRelay:
    return _load(discovery.entry_points(discovery.PLUGINS))


def host_hooks() -> pluggy.HookRelay:
    """The hooks of the plugins whose hosts are imported."""
    return _load(name for name in discovery.entry_points(discovery.PLUGINS) if name in sys.modules)


def _load(names: Iterable[str]) -> pluggy.HookRelay:
    with _lock:
        for name in names:
            if not _manager.has_plugin(name):
                target = discovery.entry_points(discovery.PLUGINS)[name]
                try:
                    _manager.register(discovery.load(target), name)
                    _manager.check_pending()
                except Exception as error:  # Without it, the key could miss something.
                    _manager.unregister(name=name)
                    raise UsageError(f"plugin {name} ({target}) cannot load: {error}") from error
    return _manager.hook
