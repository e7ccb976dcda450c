from pathlib import Path

from harness import pass_without_threads


def test_conformance(project):
    pass_without_threads(project, Path(__file__).with_name("conformance.py"))
