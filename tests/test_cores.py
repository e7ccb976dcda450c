import os

import psutil
import pytest

from harness import until
from single_flight.system.cores import Spread


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 4)


@pytest.mark.parametrize("count", [0, 1, 19, 21, 100_001])
def test_the_parts_come_back_in_order(count):
    def work(share):
        return b"".join(b"%d " % item for item in range(count)[share])

    assert [*map(int, b"".join(Spread(work, count, 10).parts()).split())] == list(range(count))


def test_children_work_before_the_parts_are_asked_for(tmp_path):
    def work(share):
        (tmp_path / str(range(100)[share][-1])).touch()
        return b"%d" % os.getpid()

    spread = Spread(work, 100, 40)
    until(lambda: (tmp_path / "99").exists())
    assert b"%d" % os.getpid() not in spread.parts()


def test_the_share_of_a_killed_child_is_done_again(tmp_path):
    parent = os.getpid()

    def work(share):
        if os.getpid() != parent:
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return bytes(range(100)[share])

    spread = Spread(work, 100, 10)
    until((tmp_path / "killed").exists)
    assert b"".join(spread.parts()) == bytes(range(100))


def test_closing_does_not_wait_for_children_with_much_to_say(tmp_path):
    def work(share):
        (tmp_path / str(os.getpid())).touch()
        return bytes(1 << 20)

    spread = Spread(work, 100, 10)
    until(lambda: any(tmp_path.iterdir()))
    spread.close()
    assert not any(psutil.pid_exists(int(file.name)) for file in tmp_path.iterdir())
