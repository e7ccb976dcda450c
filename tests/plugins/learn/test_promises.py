"""The tests of the promises that tracing is likeliest to break, once more with it on."""

import sys

import pytest

from promises.test_edits import (
    test_an_edit_made_and_undone_during_the_flight_is_not_stored,
    test_five_editors_share_one_further_flight,
)
from promises.test_never_stale import call, test_a_same_size_edit_with_its_mtime_restored_is_a_miss

__all__ = [
    "call",
    "test_a_same_size_edit_with_its_mtime_restored_is_a_miss",
    "test_an_edit_made_and_undone_during_the_flight_is_not_stored",
    "test_five_editors_share_one_further_flight",
]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace")


@pytest.fixture(autouse=True)
def traced(project):
    del project.env["SINGLE_FLIGHT_LEARN"]


@pytest.fixture
def interface():
    return "command"
