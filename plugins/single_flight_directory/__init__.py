"""`locks = "directory"`: locks for shared disks that kernel locks do not span."""

import sys

from single_flight.api import hookimpl
lazy from single_flight.api import Config, Latch, UsageError
lazy from single_flight_directory.latch import DirectoryLatch


@hookimpl
def single_flight_latch(config: Config, address: str) -> Latch | None:
    if config.locks != "directory" or address.startswith("team:"):
        return None
    if sys.platform == "win32":  # A claim that someone is reading cannot be renamed there.
        raise UsageError('locks = "directory" does not work on Windows; remove that setting')
    return DirectoryLatch(address)
