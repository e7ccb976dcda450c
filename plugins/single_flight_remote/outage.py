"""Remembers for all callers of a machine that the store did not answer, so that only one waits."""

import contextlib
import errno
import os
import time
from collections.abc import Iterator, Sequence

from single_flight import api

_PAUSE = 60.0
_WORDS = "it did not answer in time, and is left alone for a minute"


class Outage:
    def __init__(self, url: str, folders: Sequence[str]) -> None:
        # A caller in a sandbox, or with no credentials, may be the only one that gets no answer.
        names = sorted(
            name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "AZURE_"))
        )
        sandboxed = any("SANDBOX" in name for name in os.environ)
        self._paths = [f"{each}/outages/{api.digest([url, names, sandboxed])}" for each in folders]

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        records = filter(None, map(api.load_record, self._paths))
        if any(0 <= time.time() - record["at"] < _PAUSE for record in records):
            raise TimeoutError(errno.ETIMEDOUT, _WORDS)
        try:
            yield
        except TimeoutError:
            any(api.save_record(path, {"at": time.time()}) for path in self._paths)
            raise TimeoutError(errno.ETIMEDOUT, _WORDS) from None
