import pytest

from tests.registry.team import Team
from tests.support.registry import make_keys, registry


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The folder and the address of a registry with a password."""
    folder = tmp_path_factory.mktemp("registry") / "storage"
    with registry(folder, password=True) as address:
        yield folder, address


@pytest.fixture
def team(server, tmp_path):
    return Team(tmp_path, *server, make_keys(tmp_path / "team"))
