"""From one store's build and validation to another store's install, with PyPI's arm64 torch."""

import json
import shutil

import pytest

from tests.fleet.test_example import EXAMPLE, on_the_board, says, succeed
from tests.support import stand_ins
from tests.support.published import published_wheel

pytestmark = pytest.mark.full

# It has no engine, and no index from which a wheel could come.
WITHOUT_HELP = {"DOCKER_HOST": "unix:///nonexistent", "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
USES_THEM = "import evdev, torch; print(torch.ones(2, 3).sum().item(), evdev.ecodes.KEY_A)"


def test_an_empty_store_installs_what_another_has_built_and_validated(team):
    ours, theirs = team.machines("ours", "theirs")
    del ours.env["FARM_CACHE"]
    wheel = published_wheel("torch==2.6.0", "3.13", "aarch64")
    with stand_ins.emulated_board(ours, "rover") as entry:
        declared = {"target": "debian", "requirements": "requirements.txt", "programs": ["planner"]}
        rover = entry | declared | {"torch_wheel": str(wheel)}
        inventory = {
            "registry": team.repository,
            "trust": "../team.pub",
            "devices": {"rover": rover},
        }
        for machine in (ours, theirs):
            (machine.folder / "inventory.yaml").write_text(json.dumps(inventory))
            (machine.folder / "requirements.txt").write_text("evdev\n")  # It has no wheel.
            shutil.copytree(EXAMPLE / "planner", machine.folder / "planner")
        succeed(ours, "build", "--all")
        (passed,) = succeed(ours, "validate", "--all", "--json").json["devices"]
        succeed(ours, "push", "--key", team.key)
        shutil.rmtree(ours.store)

        theirs.env |= WITHOUT_HELP
        succeed(theirs, "pull", "--host", "rover")
        (installed,) = succeed(theirs, "install", "--host", "rover", "--json").json["devices"]
        assert installed["environment"] == passed["environment"]
        assert says(theirs, "rover", USES_THEM) == "6.0 30"
        assert on_the_board(theirs, "rover", "farm-torch/current/run which planner")
        assert not (theirs.store / "logs").exists()

        shutil.rmtree(theirs.store)
        del theirs.env["PIP_NO_INDEX"], theirs.env["UV_OFFLINE"]  # It locks the requirements.
        (build,) = succeed(theirs, "build", "--all", "--json").json["builds"]
        assert build["origin"].startswith(team.repository)
