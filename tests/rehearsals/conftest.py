import pytest

from tests.rehearsals.stage import Rehearsal


@pytest.fixture
def rehearsal(tmp_path):
    return Rehearsal(tmp_path)
