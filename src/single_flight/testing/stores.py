"""The conformance suite for stores."""

import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from single_flight.model.key import Read
from single_flight.model.outcome import Outcome
from single_flight.model.result import Result, Store

type NewStore = Callable[[], Store]

_IDENTITY = "0123456789abcdef" * 2


def _result(size: int = 0, age: float = 0) -> Result:
    """Each has reads of its own, since a store may drop a result for a newer one with its reads."""
    flight = os.urandom(8).hex()
    reads = [Read("assumed", "", flight), Read("file", "état \udcff\n.txt", "")]
    outcome = Outcome(3, value={"returned": [1, 1.0, None, "é"]}, seconds=0.1 + 0.2)
    result = Result(_IDENTITY, reads, outcome, flight, time.time() - age, "/a b", size, "0 0")
    return result._replace(outputs={"out/é": "file 644 0"}, contents={"0": [size, 0]})


def _listed(store: Store, identity: str = _IDENTITY) -> list[str]:
    return [result.flight for result in store.results(identity)]


class StoreConformance:
    """Subclass it with a fixture `new_store`: a function that makes stores of one empty place."""

    @pytest.mark.parametrize("size", [0, 3 << 20])
    def test_a_result_comes_back_as_it_was_put(self, new_store: NewStore, size: int) -> None:
        result, data = _result(size), os.urandom(size)
        new_store().put(result, iter([data[:5], b"", data[5:]]))
        store = new_store()
        [found] = store.results(_IDENTITY)
        assert type(found) is Result and type(store.remote) is bool
        assert json.dumps(found.record(), sort_keys=True) == json.dumps(
            result.record(), sort_keys=True
        )
        with store.open(found) as body:
            body.seek(0)
            assert body.read(size) == data  # More may follow it.

    def test_it_lists_one_identity_newest_first(self, new_store: NewStore) -> None:
        store, results = new_store(), [_result(age=age) for age in range(4)]
        assert _listed(store) == []
        for place in (2, 0, 3, 1):
            new_store().put(results[place], [])
        assert _listed(store) == [result.flight for result in results]
        assert _listed(store, _IDENTITY[:-1] + "0") == []

    def test_a_result_is_listed_whole_or_not_at_all(self, new_store: NewStore) -> None:
        listed_midway: list[str] = []

        def body() -> Iterator[bytes]:
            yield b"half"
            listed_midway.extend(_listed(new_store()))
            raise OSError("the rest has gone")

        with pytest.raises(OSError):
            new_store().put(_result(8), body())
        assert listed_midway == _listed(new_store()) == []

    def test_a_forgotten_result_is_gone_and_no_other(self, new_store: NewStore) -> None:
        kept, forgotten = _result(age=1), _result()
        for result in (kept, forgotten):
            new_store().put(result, [])
        store = new_store()
        found = next(iter(store.results(_IDENTITY)))
        for each in (store, store, new_store()):
            each.forget(found)
        assert _listed(store) == _listed(new_store()) == [kept.flight]
        with pytest.raises(OSError):
            store.open(found).close()

    def test_puts_at_once_do_not_mix(self, new_store: NewStore) -> None:
        results = [_result(1600) for _ in range(8)]
        with ThreadPoolExecutor(8) as pool:
            list(
                pool.map(lambda each: new_store().put(each, [each.flight.encode()] * 100), results)
            )
        store = new_store()
        assert sorted(_listed(store)) == sorted(result.flight for result in results)
        for found in store.results(_IDENTITY):
            with store.open(found) as body:
                assert body.read(1600) == found.flight.encode() * 100
