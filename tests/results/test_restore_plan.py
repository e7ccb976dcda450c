import pytest

from single_flight.results.restore_plan import Entry, Refused, plan_changes


def test_a_file_is_removed_only_if_a_trace_showed_this_call_writing_it():
    def plan(writer):
        return plan_changes({"dist/old": Entry(1, "file 644 a", 5, writer)}, {}, {}, "me")

    assert list(plan("me").remove) == ["dist/old"]
    for writer in ("", "another call"):
        with pytest.raises(Refused):
            plan(writer)
