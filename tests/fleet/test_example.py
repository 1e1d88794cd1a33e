"""examples/fleet, on emulators. The rover's torch is PyPI's for arm64."""

import re
import shutil
from contextlib import ExitStack

import pytest
import yaml

from farm.devices import inventory
from farm.devices.ssh import connect
from tests.release.tools import ROOT, ask, run
from tests.support import stand_ins
from tests.support.miniature import GIT_ENV
from tests.support.published import published_wheel
from tests.support.registry import board_with_docker

EXAMPLE = ROOT / "examples/fleet"


def test_it_needs_two_builds(farm):
    where = f"--inventory={EXAMPLE}/inventory.yaml"
    plans = farm("build", "--all", "--dry-run", "--json", where).json["plans"]
    assert [(plan["hosts"], plan["packages"]) for plan in plans] == [
        (["arm-01", "arm-02"], ["torch", "arm-ops"]),
        (["rover-01"], ["torch"]),
    ]


@pytest.fixture
def declared(farm):
    shutil.copytree(EXAMPLE, farm.folder, dirs_exist_ok=True)
    declared = yaml.safe_load((EXAMPLE / "inventory.yaml").read_text())
    for group in declared["groups"].values():
        del group["jetpack"], group["target"]
    return declared


def on_the_board(farm, host, script, *arguments):
    (device,) = inventory.select(farm.folder / "inventory.yaml", hosts=[host])
    with connect(device) as shell:
        return ask(shell, script, *arguments)


def says(farm, host, code):
    return on_the_board(farm, host, 'farm-torch/current/run python -c "$1"', code)


def succeed(farm, *arguments, **options):
    outcome = farm(*arguments, **options)
    assert outcome.code == 0, outcome.out
    return outcome


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.full
def test_the_arms_from_the_first_build_to_a_rollback(farm, declared):
    def roll_out():
        succeed(farm, "build", "--all")
        succeed(farm, "validate", "--all", "--suite=user")
        # The miniature torch cannot pass the built-in suites.
        succeed(farm, "install", "--all", "--batch=1", "--unvalidated")
        succeed(farm, "status", "--check")

    def torque():
        return says(farm, "arm-02", "import arm_ops; print(arm_ops.MAX_TORQUE)")

    farm.env |= GIT_ENV | {"FARM_CATALOG": stand_ins.catalog(farm.folder)}
    del declared["devices"]["rover-01"], declared["groups"]["rovers"]
    with ExitStack() as boards:
        for name, entry in declared["devices"].items():
            entry |= dict(
                boards.enter_context(stand_ins.emulated_board(farm, name)), target="debian"
            )
        (farm.folder / "inventory.yaml").write_text(yaml.safe_dump(declared))
        roll_out()
        assert torque() == "40.0"
        replace_in(farm.folder / "arm_ops/arm_ops/__init__.py", "40.0", "55.0")
        assert farm("status", "--check").code == 1
        roll_out()
        assert torque() == "55.0"
        succeed(farm, "rollback", "--all")
        assert (farm("status", "--check").code, torque()) == (1, "40.0")


def versions_and_actions(said):
    """Of the service, and then of the planner."""
    assert "in domain 7 is ready" in said
    return re.findall(r"torch (\d+\.\d+\.\d+)\S* action (\S+)", said)


@pytest.mark.full
def test_the_rover_through_an_upgrade_a_rollback_a_bundle_and_an_image(farm, declared):
    old, new = (str(published_wheel(f"torch=={v}", "3.13", "aarch64")) for v in ("2.6.0", "2.7.1"))
    rovers = declared["groups"]["rovers"] | {"torch_wheel": old}
    del rovers["torch"]
    (farm.folder / "inventory.yaml").write_text(yaml.safe_dump({"groups": {"rovers": rovers}}))

    def roll_out():
        for command in ("build", "validate", "install"):
            succeed(farm, command, "--all")
        return succeed(farm, "status", "--check", "--json").json["devices"][0]["packages"]

    def running():
        script = "run=farm-torch/current/run; echo $($run rover) $($run planner)"
        return versions_and_actions(on_the_board(farm, "rover-01", script))

    with stand_ins.emulated_board(farm, "rover") as entry:
        address = "{user}@{address}:{port}".format(**entry)
        keys = f"--identity-file={entry['identity_file']}", f"--known-hosts={entry['known_hosts']}"
        succeed(farm, "devices", "add", "rover-01", address, "--group=rovers", *keys)
        assert roll_out() == {"torch": "2.6.0", "rover": "1.0", "planner": "1.0.0"}
        assert running() == [("2.6.0", "5")] * 2

        replace_in(farm.folder / "inventory.yaml", old, new)
        succeed(farm, "build", "--all")
        export = ["shell", "--host=rover-01", "--output=rover", "--", "python", "-", "2"]
        succeed(farm, *export, stdin=(EXAMPLE / "rover/export.py").read_text())
        roll_out()
        assert running() == [("2.7.1", "20")] * 2
        succeed(farm, "rollback", "--all")
        assert running() == [("2.6.0", "5")] * 2

    docker = ["docker", "run", "--rm", "--network=none", "--platform=linux/arm64"]
    bundle = succeed(farm, "bundle", "--host=rover-01", "--json").json["path"]
    script = "sh /rover.run; cd ~/farm-torch; current/run rover; current/run planner"
    bare = ["--user=nvidia", f"--volume={bundle}:/rover.run:ro", "farm-emulator:debian-13"]
    assert versions_and_actions(run(*docker, *bare, "sh", "-ec", script)) == [("2.7.1", "20")] * 2

    tag = succeed(farm, "image", "--host=rover-01", "--json").json["tag"]
    try:
        said = run(*docker, "--user=1000", tag, "sh", "-ec", "rover; planner")
        assert versions_and_actions(said) == [("2.7.1", "20")] * 2
        with board_with_docker(farm.folder):
            options = [f"--image={tag}", "--suite=user", "--tests=rover/test_rover.py", "--json"]
            (board,) = succeed(farm, "validate", "--all", *options).json["devices"]
        assert (board["suites"]["user"]["passed"], len(board["outputs"])) == (3, 1)
    finally:
        run("docker", "rmi", tag)
