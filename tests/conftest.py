import os
import random

import pytest

pytest.register_assert_rewrite("harness")

from harness import INTERFACES, WINDOWS, Project  # noqa: E402

collect_ignore = [] if WINDOWS else ["windows"]  # `nox -s windows` runs them under Wine.


def pytest_collection_modifyitems(config, items):
    """A test of four or five interfaces runs through commands, and through two drawn by its name.

    With `INTERFACES=all` it runs through each.
    """
    cases = {}
    for item in items:
        if interface := getattr(item, "callspec", None) and item.callspec.params.get("interface"):
            cases.setdefault(item.nodeid.partition("[")[0], {})[item] = interface
    dropped = set()
    for name, interfaces in cases.items():
        others = sorted({*interfaces.values()} - {"command"})
        if len(others) > 2 and os.environ.get("INTERFACES") != "all":
            kept = {"command", *random.Random(name).sample(others, 2)}
            dropped |= {item for item, interface in interfaces.items() if interface not in kept}
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path.resolve())
    yield made
    made.close()


@pytest.fixture(params=INTERFACES)
def interface(request):
    return request.param
