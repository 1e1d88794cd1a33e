import json
from contextlib import ExitStack

import pytest

from farm.paths import cache_dir
from tests.release.making import PYTHON, stored
from tests.support.sshd import Sshd


class Fleet:
    """Boards behind an sshd each, since each needs a home of its own."""

    def __init__(self, farm, stack):
        self.farm, self._stack = farm, stack
        self.boards, self.entries = {}, {}

    def add(self, name, env=None, settings="", **declared):
        sshd = Sshd(self.farm.folder / name, env, settings)
        self.boards[name] = self._stack.enter_context(sshd)
        self.declare(
            name, **sshd.device(name).model_dump(mode="json", exclude_none=True), **declared
        )

    def declare(self, host, **declared):
        self.entries[host] = self.entries.get(host, {}) | declared
        self.entries[host].pop("name", None)
        (self.farm.folder / "inventory.yaml").write_text(json.dumps({"devices": self.entries}))

    def store(self, build_id, **settings):
        return stored(self.farm, build_id, **{"name": "tiny", "python": PYTHON, **settings})

    def states(self):
        boards = self.farm("status", "--json").json["devices"]
        return {each["host"]: (each["wanted"], each["installed"], each["state"]) for each in boards}


@pytest.fixture
def fleet(farm):
    farm.env["FARM_CACHE"] = str(cache_dir())
    with ExitStack() as stack:
        yield Fleet(farm, stack)
