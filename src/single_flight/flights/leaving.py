"""How a caller leaves a flight, which tells the keeper what to do if it was the last."""

import contextlib
from collections.abc import Callable, Iterator

from single_flight.flights.flight import Presence


@contextlib.contextmanager
def leaving_properly(presence: Presence, follow: Callable[[], object]) -> Iterator[None]:
    """After Ctrl-C, the last caller follows the flight again to see it stop, as in a shell."""
    try:
        yield
    except KeyboardInterrupt:
        presence.give_up()
        with contextlib.suppress(BrokenPipeError):
            follow()
        raise
    except BrokenPipeError:
        presence.give_up()
        raise
    presence.vacate()
