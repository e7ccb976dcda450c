"""What `doctor` says of the shared store."""

import contextlib
import os

from single_flight import api
from single_flight_remote.bucket import Bucket
from single_flight_remote.lookup import PATIENCE
from single_flight_remote.settings import URL, WRITE, Settings


def check_store(settings: Settings) -> list[api.Finding]:
    """It is asked even while calls leave it alone. Only a write shows that it can be written."""
    try:
        bucket = Bucket(settings)
        bucket.names("doctor").answer(PATIENCE)
    except OSError as error:
        problem = f"the shared store cannot be read, so no result comes from it: {error.strerror}"
        fix = f"check {URL}, and the cloud's variables for credentials, region and endpoint"
        return [api.Finding("unreadable-store", problem, fix)]
    if settings.writes:
        try:
            bucket.put(probe := f"doctor/{os.urandom(8).hex()}", [b"probe"])
        except OSError as error:
            problem = f"the shared store cannot be written: {error.strerror}"
            fix = f"use credentials that may write, or unset {WRITE}"
            return [api.Finding("unwritable-store", problem, fix)]
        with contextlib.suppress(OSError):  # A writer needs no right to delete.
            bucket.delete(probe)
    return []
