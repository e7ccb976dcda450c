"""Many callers, one run: reuse a fresh result, join the run in progress, or run alone."""

from single_flight.model.errors import (
    FlightFailed,
    NoTurn,
    NoVerdict,
    SingleFlightError,
    UsageError,
)
lazy from single_flight.frontends.decorator import single_flight
lazy from single_flight.frontends.lock_block import lock

__all__ = [
    "FlightFailed",
    "NoTurn",
    "NoVerdict",
    "SingleFlightError",
    "UsageError",
    "lock",
    "single_flight",
]
