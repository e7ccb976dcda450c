"""A rule is the command to run instead, or the options with which to share the typed one."""

import pytest

from single_flight import api


def rules(folder, text):
    (folder / "single-flight.toml").write_text(f"[guard]\n{text}\n")
    return {key: rule.value for key, rule in api.load_config(str(folder)).guard.items()}


def test_both_kinds_of_rule_load(tmp_path):
    text = 'tsc = "yarn typecheck"\npytest = { reuse = true }\nmake = {}'
    assert rules(tmp_path, text) == {"tsc": "yarn typecheck", "pytest": {"reuse": True}, "make": {}}


@pytest.mark.parametrize(
    "rule, said",
    [
        ("{ resue = true }", "guard.pytest: unknown option resue; did you mean reuse"),
        ("{ slots = 0 }", "guard.pytest: slots must be a whole number"),
        ("true", "guard.pytest must be the command to run instead, or options such as"),
    ],
)
def test_a_bad_rule_is_named(tmp_path, rule, said):
    with pytest.raises(api.UsageError, match=said):
        rules(tmp_path, f"pytest = {rule}")
