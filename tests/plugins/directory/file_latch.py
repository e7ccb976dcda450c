"""A worked lock provider. It has only the methods that it needs, and passes the conformance suite.

All exclusion and all liveness rest on `single_flight.api.Latch`, a lock with no queue that frees
itself when its holder dies. The docstrings of its methods are the contract. Queues, time limits and
nesting are built on top.

A provider is a module in the entry-point group `single_flight` with the hook
`single_flight_latch(config, address)`. It returns a latch, or None for an address that is not its
own. The module is imported by every call, so load your client inside the hook.

- An address is `team:NAME`, or a path. Answer for paths when `config.locks` is your provider's
  name.
- Taking a path's latch leaves a file at that path. Keep anything else at the path plus a suffix
  that starts with a dot, and it is removed with the file.
- The keeper is a fork of the process that took the latch. It closes all descriptors but
  `descriptors()`, and calls `keep()` from then on.
"""

import contextlib
import fcntl
import os

import pytest

from single_flight.api import Latch, hookimpl, make_parent
from single_flight.testing import LatchConformance


class FileLatch(Latch):
    def __init__(self, path):
        self.path, self.fd = path, None

    def take(self, shared=False):
        make_parent(self.path)
        self.fd = os.open(self.path, os.O_CREAT, 0o600)
        try:
            fcntl.flock(self.fd, fcntl.LOCK_NB | (fcntl.LOCK_SH if shared else fcntl.LOCK_EX))
        except BlockingIOError:
            self.close()
        return self.keep()

    def keep(self):
        return self.fd is not None

    def held(self):
        with contextlib.closing(FileLatch(self.path)) as probe:
            return os.path.exists(self.path) and not self.keep() and not probe.take(shared=True)

    def release(self):
        if self.keep():
            fcntl.flock(self.fd, fcntl.LOCK_UN)
        self.close()

    def descriptors(self):
        return [self.fd] if self.keep() else []

    def close(self):
        for fd in self.descriptors():
            os.close(fd)
        self.fd = None


@hookimpl
def single_flight_latch(config, address):
    if config.locks == "file" and not address.startswith("team:"):
        return FileLatch(address)
    return None


class TestFileLatch(LatchConformance):
    @pytest.fixture
    def new_latch(self, tmp_path):
        return lambda: FileLatch(f"{tmp_path}/lock")
