import pytest

from tests.support.command import Farm


@pytest.fixture
def farm(tmp_path):
    """The real command, in an empty folder, with a store and state of its own."""
    return Farm(tmp_path)
