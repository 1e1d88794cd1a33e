import pytest

from farm.catalog import Catalog


@pytest.fixture(scope="session")
def catalog():
    return Catalog.load()
