"""A night in a lab: the workflow's own commands, and bundles on the emulator."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from farm.files import sha256
from tests.release.making import stored
from tests.release.runner import Runner
from tests.release.tools import ask, inventory_of, run
from tests.support.command import Farm
from tests.support.miniature import CATALOG
from tests.support.published import published_wheel

# One real test of each suite, since the whole of them takes minutes under QEMU.
FEW_TESTS = "PYTEST_ADDOPTS=-k 'test_cublas or test_abi_is_as_declared or test_printing'"
TRY_TORCH = "import torch; print(torch.__version__, torch.ones(2, 3).sum().item())"

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def night(emulator, board, tmp_path_factory):
    """The platform's torch is the published wheel, so that the build compiles nothing."""
    folder = tmp_path_factory.mktemp("night")
    wheel = published_wheel("torch==2.6.0", "3.13", "aarch64")
    source = {"kind": "wheel", "files": [{"location": str(wheel), "sha256": sha256(wheel)}]}
    (folder / "lab").mkdir()
    (folder / "lab/debian-13.yaml").write_text(
        json.dumps({"packages": {"torch": {"source": source}}})
    )
    variables = {
        "FARM_STORE": str(folder / "the store"),
        "FARM_INDEX": str(folder / "index $(date)"),
        "FARM_CATALOG": f"{CATALOG}:{folder / 'lab'}",
        "FARM_INVENTORY": str(inventory_of(emulator)),
    }
    runner = Runner(folder, variables, emulator.env)
    ask(board, 'cd .ssh; mv environment usual; { cat usual; echo "$1"; } >environment', FEW_TESTS)
    try:
        runner.run()
    finally:
        ask(board, "mv .ssh/usual .ssh/environment")
    runner.store, runner.index = variables["FARM_STORE"], Path(variables["FARM_INDEX"])
    return runner


@pytest.fixture(scope="module")
def installed(emulator, board, night):
    options = ["--host=emulator", f"--store={night.store}", "--json"]
    bundle = emulator("bundle", *options).json["path"]
    outcome = emulator("install", *options, f"--bundle={bundle}")
    assert outcome.code == 0, outcome.out
    return outcome.json["devices"][0]["path"]


def test_the_workflows_commands_in_order(night):
    assert night.ran == [("matrix", 0), ("build", 0), ("validate", 0), ("publish", 0)]
    cases = ElementTree.parse(night.folder / "reports/junit.xml").findall(".//testcase")
    assert len([case for case in cases if case.find("skipped") is None]) >= 2
    assert "emulator" in (night.folder / "reports/report.html").read_text()
    assert "partial" in night.summary.read_text()
    line = night.index / "debian-13-cpu"
    assert "torch-2.6.0-cp313-cp313" in (line / "torch/index.html").read_text()
    assert 'href="sympy/"' in (line / "index.html").read_text()
    assert "libtorch-2.6.0" in (line / "libtorch/index.html").read_text()


def test_a_bundle_installs_with_no_network_at_all(emulator, tmp_path):
    """In a container of the emulator's image, since the emulator itself needs a link for SSH."""
    farm = Farm(tmp_path)
    stored(farm, "small", name="tiny", tag="py3-none-linux_aarch64", python="3.13")
    bundle = Path(farm("bundle", "--build=small", "--json").json["path"])
    script = """
        cat >bundle.run; sh bundle.run; . ~/farm-torch/current/env/bin/activate
        python -c 'import platform, tiny; print(platform.machine(), tiny.BUILD)'
    """
    docker = ["docker", "run", "--rm", "-i", "--network=none", "--platform=linux/arm64"]
    docker += ["--user=nvidia", "--workdir=/home/nvidia", "farm-emulator:debian-13"]
    with bundle.open("rb") as file:
        said = run(*docker, "sh", "-ec", script, stdin=file)
    assert said.endswith("aarch64 small")


def test_real_torch_installs_from_a_bundle(board, installed):
    script = '. "$1/env/bin/activate"; python -c "$2"'
    assert ask(board, script, installed, TRY_TORCH) == "2.6.0+cpu 6.0"
