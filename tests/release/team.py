"""A team's own repository, set up as docs/actions.md says, with a registry that has a password."""

import json
from contextlib import contextmanager

from tests.release.runner import Runner
from tests.support.registry import PASSWORD, USER, logged_in, make_keys, registry


class Team:
    def __init__(self, farm, address):
        self._farm, self._address = farm, address
        self.key, _ = make_keys(farm.folder / "nightly")
        self.variables = {"FARM_REGISTRY_USER": USER, "FARM_READER_USER": USER}
        self.secrets = {"FARM_REGISTRY_PASSWORD": PASSWORD, "FARM_READER_PASSWORD": PASSWORD}
        self.secrets["FARM_SIGNING_KEY"] = self.key.read_text().strip()
        self.login = logged_in(farm.folder / "member", address)

    def declare(self, **devices):
        top = {"registry": f"{self._address}/team/builds", "trust": "nightly.pub"}
        (self._farm.folder / "inventory.yaml").write_text(json.dumps(top | {"devices": devices}))

    def member(self, *arguments, env=None):
        return self._farm(*arguments, env=self.login | (env or {}))

    def runner(self, variables=None, env=None, event="schedule"):
        """A job that has no store of its own gets a new one, and never the member's."""
        folder = self._farm.folder
        env = (
            self._farm.env | {"FARM_STORE": "", "XDG_DATA_HOME": str(folder / "data")} | (env or {})
        )
        variables = self.variables | (variables or {})
        return Runner(folder, variables, env, self.secrets, event, called=True)


@contextmanager
def team_with_a_registry(farm):
    with registry(farm.folder / "registry", password=True) as address:
        yield Team(farm, address)
