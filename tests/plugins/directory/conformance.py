"""The conformance suite on both providers for paths, and proof that it can fail."""

import os

import pytest

from single_flight.api import Latch
from single_flight.locks.kernel import KernelLatch
from single_flight.testing import LatchConformance
from single_flight_directory.latch import DirectoryLatch


class TestKernel(LatchConformance):
    @pytest.fixture
    def new_latch(self, tmp_path):
        return lambda: KernelLatch(f"{tmp_path}/état partagé/lock")


class TestDirectory(LatchConformance):
    @pytest.fixture
    def new_latch(self, tmp_path):
        return lambda: DirectoryLatch(f"{tmp_path}/état partagé/lock")


class RemoveThenCreate(Latch):
    """The usual script: remove the lock if its owner is dead, and try again."""

    def __init__(self, path):
        self.path = path

    def take(self, shared=False):
        try:
            if os.path.islink(self.path) and not os.path.exists(f"/proc/{os.readlink(self.path)}"):
                self.wait(0.001)  # As a busy machine would, now and then.
                self.release()
            os.symlink(str(os.getpid()), self.path)
        except OSError:
            return False
        return True

    def release(self):
        os.unlink(self.path)

    def held(self):
        return os.path.islink(self.path)


class TestTheSuite:
    start = LatchConformance.start

    @pytest.fixture
    def new_latch(self, tmp_path):
        return lambda: RemoveThenCreate(f"{tmp_path}/lock")

    def test_it_catches_a_takeover_that_races(self, start):
        with pytest.raises(AssertionError, match="took over in round"):
            LatchConformance().test_one_waiter_takes_over_in_each_of_200_rounds(start)
