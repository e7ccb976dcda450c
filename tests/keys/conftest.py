import pytest

from reading import keys  # noqa: F401


@pytest.fixture
def large(project):
    """Files whose paths are long enough, together, for scans to be guessed and shared."""
    for number in range(600):
        project.write(f"src/{number // 50}/{'long-' * 15}{number}.txt", str(number))
    project.commit()
    return sorted(project.root.glob("src/*/*"))
