"""The built-in plugin: the local store, the kernel's locks, the keeper, and history."""

from __future__ import annotations

from typing import TYPE_CHECKING

from single_flight.hookspecs import hookimpl
from single_flight.locks.kernel import KernelLatch

if TYPE_CHECKING:
    from single_flight.config import Config
    from single_flight.flights.keeper import Landing
    from single_flight.keys.key import Key
    from single_flight.latch import Latch
    from single_flight.locks.turn import Turn
    from single_flight.model import Answer, Call, Event

_A_WHILE = 5  # Most of a herd has joined before it asks so often.


@hookimpl(trylast=True)
def single_flight_reuse(call: Call, key: Key) -> Answer | None:
    from single_flight.results.reuse import reuse

    return reuse(call, key) if key.digest else None


@hookimpl(trylast=True)
def single_flight_join(call: Call, key: Key) -> Answer | None:
    if call.options.port:
        from single_flight.flights.servers import join_server

        return join_server(call)
    from single_flight.flights.join import join

    call.progress.asked += 1
    if call.progress.asked == _A_WHILE:  # It will probably run, so it loads that while it waits.
        import single_flight.alone  # noqa: F401
    return None if call.unshared else join(call, key)


@hookimpl(trylast=True)
def single_flight_run(call: Call, key: Key, turn: Turn) -> Answer:
    from single_flight.alone import run_alone

    return lambda: run_alone(call, key, turn)


@hookimpl(trylast=True)
def single_flight_store(call: Call, key: Key, landing: Landing) -> str | None:
    from single_flight.results.store import store

    return store(call, key, landing)


@hookimpl(trylast=True)
def single_flight_latch(config: Config, address: str) -> Latch | None:
    mine = config.locks == "kernel" and not address.startswith("team:")
    return KernelLatch(address) if mine else None


@hookimpl(trylast=True)
def single_flight_observe(call: Call, event: Event) -> None:
    from single_flight.results.history import record

    record(call.site, event)
