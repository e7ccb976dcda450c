import random

import pytest

from single_flight.tree import rows


@pytest.mark.parametrize("seed", range(40))
def test_items_follow_their_paths_into_another_list(seed):
    chance = random.Random(seed)
    names = {bytes(chance.choices(b"ab/\xff", k=chance.randrange(1, 9))) for _ in range(600)}
    kept = chance.choice([0, 0.5, 0.99, 1])
    old, new = (sorted(n for n in sorted(names) if chance.random() < kept) for _ in range(2))
    items = {path: chance.choice([b"\0\1", b"\2\0", b"\3\4"]) for path in old}

    row = rows.moved(b"".join(items.values()), 2, rows.join(old), rows.join(new))
    assert row == b"".join(items.get(path, b"\0\0") for path in new)
    added = [path for path in new if path not in items]
    assert rows.pick(rows.join(new), rows.blanks(row, 2)) == added
    assert rows.missing(rows.join(new), rows.join(old)) == added

    filled = row.copy()
    rows.fill(filled, 2, rows.blanks(row, 2), b"\7\7" * len(added))
    assert filled == b"".join(items.get(path, b"\7\7") for path in new)
    assert [new[at] for at in rows.differing(row, filled, 2)] == added
