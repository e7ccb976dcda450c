"""Decorated functions that use what Python 3.15 has or does by default."""

import sys


def test_lazy_annotations_frozendicts_and_sentinels_are_shared(project):
    project.write(
        "check.py",
        """
        import sys
        from typing import TYPE_CHECKING
        from single_flight import single_flight

        if TYPE_CHECKING:
            from decimal import Decimal
        MISSING, OTHER = sentinel("MISSING"), sentinel("MISSING")

        @single_flight(reuse=True)
        def check(mark, price: Decimal | None = None, flags=frozendict(strict=True)):
            print(mark is MISSING)

        check(MISSING), check(OTHER)
        """,
    )
    first, second = (project.run([sys.executable, "check.py"]) for _ in range(2))
    assert first.out == second.out == "True\nFalse\n"
    assert second.err.count("reused check") == 2


def test_process_pools_print_into_their_own_flight(project):
    project.write(
        "check.py",
        """
        from concurrent.futures import ProcessPoolExecutor
        from single_flight import single_flight

        def pooled(word):
            with ProcessPoolExecutor(1) as pool:
                pool.submit(print, word, flush=True).result()

        @single_flight(reuse=True)
        def check(word):
            pooled(word)

        if __name__ == "__main__":
            pooled("before"), check("one"), check("two"), pooled("after")
        """,
    )
    first, second = (project.run([sys.executable, "check.py"]) for _ in range(2))
    assert first.out == second.out == "before\none\ntwo\nafter\n"
    assert second.err.count("reused check") == 2
