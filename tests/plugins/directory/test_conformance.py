from pathlib import Path

import pytest

from harness import pass_without_threads


@pytest.mark.parametrize("suite", ["TestKernel", "TestDirectory", "TestTheSuite"])
def test_conformance(project, suite):
    pass_without_threads(project, f"{Path(__file__).with_name('conformance.py')}::{suite}")
