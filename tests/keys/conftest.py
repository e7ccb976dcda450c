import pytest

from reading import keys  # noqa: F401


@pytest.fixture
def large(project):
    paths = project.pad()
    project.commit()
    return paths
