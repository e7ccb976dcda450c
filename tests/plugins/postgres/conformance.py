import os

import pytest

from single_flight.testing import LatchConformance
from single_flight_postgres.latch import AdvisoryLatch


class TestPostgres(LatchConformance):
    @pytest.fixture
    def new_latch(self, postgres):
        address = f"team:l'été {os.urandom(4).hex()}"
        return lambda: AdvisoryLatch(address, postgres.url())
