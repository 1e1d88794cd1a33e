import pytest

from farm.devices import inventory
from farm.devices.ssh import connect
from tests.release.tools import ask, inventory_of


@pytest.fixture(scope="module")
def board(emulator):
    """A shell on the emulator."""
    with connect(inventory.load(inventory_of(emulator))[0]) as shell:
        yield shell
        ask(shell, "rm -rf farm-torch")
