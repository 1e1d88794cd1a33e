import textwrap

import pytest

from farm.paths import cache_dir
from tests.support.sshd import Sshd, write_inventory
from tests.validate.samples import tiny_wheel

PASSING = "import torch\ndef test_answer(): assert torch.ANSWER == 42"


class Lab:
    """`farm validate` of a tiny wheel with a test file of the user's, on boards behind an sshd."""

    def __init__(self, farm, sshd):
        self.farm = farm
        self.sshd = sshd
        self.folder = farm.folder
        self.wheel = tiny_wheel(farm.folder)
        farm.env["HOME"] = str(farm.folder)
        (farm.folder / ".ssh").mkdir()

    def arguments(self, *devices, test=PASSING, options=()):
        write_inventory(self.folder / "inventory.yaml", *(devices or [self.sshd.device()]))
        (self.folder / "test_mine.py").write_text(textwrap.dedent(test))
        wheel = ["--wheel", self.wheel] if self.wheel else []
        mine = ["--suite", "user", "--tests", "test_mine.py"]
        return ["validate", "--all", "--json", *wheel, *mine, *options]

    def validate(self, *devices, **settings):
        """The exit code, then each board's result."""
        outcome = self.farm(*self.arguments(*devices, **settings))
        return outcome.code, *outcome.json["devices"]

    def start(self, *devices, **settings):
        return self.farm.start(*self.arguments(*devices, **settings))

    def left_on(self, name="board"):
        return sorted(path.name for path in (self.sshd.home / name).glob("*"))


@pytest.fixture
def lab(farm, tmp_path):
    farm.env["FARM_CACHE"] = str(cache_dir())  # HOME moves; the downloads need not.
    with Sshd(tmp_path / "sshd") as sshd:
        yield Lab(farm, sshd)
