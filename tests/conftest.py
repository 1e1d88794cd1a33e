import os
import signal

import pytest

from tests.support.command import Farm
from tests.support.engines import Engine

# Tests reach package registries only, so base images are bootstrapped and never pulled.
os.environ["FARM_NO_PULL"] = "1"
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a build or the emulator go to one worker, and so do those of one file."""
    for item in items:
        if "emulator" in item.fixturenames:
            group = "emulator"
        else:
            group = "build" if item.path.parent.name == "build" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
    if hasattr(config, "workerinput"):
        # The emulator's tests take minutes. If they came last, the other worker would be idle.
        items.sort(key=lambda item: "emulator" not in item.fixturenames)


@pytest.fixture
def farm(tmp_path):
    """The real command, in an empty folder, with a store and state of its own."""
    return Farm(tmp_path)


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    """The real command, with the emulator up."""
    farm = Farm(tmp_path_factory.mktemp("emulator"))
    assert farm("emulator", "up").code == 0
    yield farm
    assert farm("emulator", "down").code == 0


@pytest.fixture(scope="module")
def second_engine():
    """Its address."""
    with Engine() as engine:
        yield engine.address
