"""`team:` locks, which span machines, as advisory locks on a PostgreSQL server."""

import sys

from single_flight.api import hookimpl
lazy from single_flight.api import Latch, UsageError
lazy from single_flight_postgres.latch import AdvisoryLatch
lazy from single_flight_postgres.url import read_url


@hookimpl(trylast=True)  # It refuses when it has no URL, so another provider is asked first.
def single_flight_latch(address: str) -> Latch | None:
    if not address.startswith("team:"):
        return None
    if sys.platform == "win32":  # A socket is no descriptor there.
        raise UsageError(f"lock {address}: team locks do not work on Windows, so nothing ran")
    url = read_url(address)
    return AdvisoryLatch(address, url)
