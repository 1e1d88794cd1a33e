"""examples/fleet, with an emulator for each board. The rover's torch is PyPI's for arm64."""

import shutil
from contextlib import ExitStack

import pytest
import yaml

from farm.devices import inventory
from farm.devices.ssh import connect
from tests.release.tools import ROOT, ask
from tests.support import stand_ins
from tests.support.miniature import GIT_ENV

EXAMPLE = ROOT / "examples/fleet"


def test_it_needs_two_builds(farm):
    where = f"--inventory={EXAMPLE}/inventory.yaml"
    plans = farm("build", "--all", "--dry-run", "--json", where).json["plans"]
    assert [(plan["hosts"], plan["packages"]) for plan in plans] == [
        (["arm-01", "arm-02"], ["torch", "arm-ops"]),
        (["rover-01"], ["torch"]),
    ]


@pytest.fixture
def lab(farm):
    shutil.copytree(EXAMPLE, farm.folder, dirs_exist_ok=True)
    farm.env |= GIT_ENV | {"FARM_CATALOG": stand_ins.catalog(farm.folder)}
    declared = yaml.safe_load((EXAMPLE / "inventory.yaml").read_text())
    for group, target in (("rovers", "real"), ("arms", "debian")):
        declared["groups"][group] |= {"target": target}
        del declared["groups"][group]["jetpack"]
    with ExitStack() as boards:
        for name, entry in declared["devices"].items():
            entry |= boards.enter_context(stand_ins.emulated_board(farm, name))
        (farm.folder / "inventory.yaml").write_text(yaml.safe_dump(declared))
        yield farm


def says(lab, host, script):
    (device,) = inventory.select(lab.folder / "inventory.yaml", hosts=[host])
    with connect(device) as shell:
        return ask(shell, 'farm-torch/current/env/bin/python -c "$1"', script)


def states(lab):
    return [each["state"] for each in lab("status", "--json").json["devices"]]


def roll_out(lab):
    assert lab("build", "--all").code == 0
    assert lab("validate", "--all", "--suite=user").code == 0
    assert "current" not in states(lab)[:2]
    # The arms' miniature torch cannot pass the built-in suites.
    assert lab("install", "--all", "--batch=1", "--unvalidated").code == 0
    assert states(lab) == ["current"] * 3


@pytest.mark.full
def test_from_the_first_build_to_a_rollback(lab):
    torque = "import arm_ops; print(arm_ops.MAX_TORQUE)"
    einops = "import einops, torch; print(einops.__version__, torch.ones(2, 3).sum().item())"
    roll_out(lab)
    assert (says(lab, "arm-02", torque), says(lab, "rover-01", einops)) == ("40.0", "0.8.1 6.0")

    for name, old, new in (
        ("arm_ops/arm_ops/__init__.py", "40.0", "55.0"),
        ("rover/requirements.txt", "0.8.1", "0.8.0"),
    ):
        (lab.folder / name).write_text((lab.folder / name).read_text().replace(old, new))
    assert states(lab) == ["differs"] * 3
    roll_out(lab)
    assert (says(lab, "arm-02", torque), says(lab, "rover-01", einops)) == ("55.0", "0.8.0 6.0")

    assert lab("rollback", "--all").code == 0
    assert states(lab) == ["differs"] * 3
    assert (says(lab, "arm-02", torque), says(lab, "rover-01", einops)) == ("40.0", "0.8.1 6.0")
