import pytest

from tests.support.rivals import rivals


@pytest.fixture
def model(project):
    with rivals(project) as server:
        yield server
