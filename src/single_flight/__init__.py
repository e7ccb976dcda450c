"""Many callers, one run: reuse a fresh result, join the run in progress, or run alone."""

from single_flight.errors import FlightFailed, NoTurn, NoVerdict, SingleFlightError, UsageError
lazy from single_flight.decorator import single_flight
lazy from single_flight.holding import lock

__all__ = [
    "FlightFailed",
    "NoTurn",
    "NoVerdict",
    "SingleFlightError",
    "UsageError",
    "lock",
    "single_flight",
]
