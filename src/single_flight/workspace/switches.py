"""The variables that turn a part of single-flight on or off."""

import os


def disabled() -> bool:
    """Whether the off switch is set, so that everything runs plainly."""
    return os.environ.get("SINGLE_FLIGHT_DISABLE", "") not in ("", "0")
