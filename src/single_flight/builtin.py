"""The built-in plugin: the local store, the kernel's locks, the keeper, and history."""

import importlib

from single_flight.hookspecs import hookimpl
from single_flight.locks.kernel import KernelLatch
lazy from single_flight.alone import run_alone
lazy from single_flight.config import Config
lazy from single_flight.flights.join import join
lazy from single_flight.flights.keeper import Landing
lazy from single_flight.flights.servers import join_server
lazy from single_flight.keys.key import Key
lazy from single_flight.latch import Latch
lazy from single_flight.locks.turn import Turn
lazy from single_flight.model import Answer, Call, Event
lazy from single_flight.results.history import record
lazy from single_flight.results.reuse import reuse
lazy from single_flight.results.store import store

_A_WHILE = 5  # Most of a herd has joined before it asks so often.


@hookimpl(trylast=True)
def single_flight_reuse(call: Call, key: Key) -> Answer | None:
    return reuse(call, key) if key.digest else None


@hookimpl(trylast=True)
def single_flight_join(call: Call, key: Key) -> Answer | None:
    if call.options.port:
        return join_server(call)
    call.progress.asked += 1
    if call.progress.asked == _A_WHILE:  # It will probably run, so it loads that while it waits.
        importlib.import_module("single_flight.alone")
    return None if call.unshared else join(call, key)


@hookimpl(trylast=True)
def single_flight_run(call: Call, key: Key, turn: Turn) -> Answer:
    return lambda: run_alone(call, key, turn)


@hookimpl(trylast=True)
def single_flight_store(call: Call, key: Key, landing: Landing) -> str | None:
    return store(call, key, landing)


@hookimpl(trylast=True)
def single_flight_latch(config: Config, address: str) -> Latch | None:
    mine = config.locks == "kernel" and not address.startswith("team:")
    return KernelLatch(address) if mine else None


@hookimpl(trylast=True)
def single_flight_observe(call: Call, event: Event) -> None:
    record(call.site, event)
