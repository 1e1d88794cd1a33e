"""A night in a lab: the workflow's own commands, and bundles on the emulator."""

import json
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from farm.files import sha256
from tests.release.making import stored
from tests.release.runner import Runner
from tests.release.team import team_with_a_registry
from tests.release.tools import ask, inventory_of, run
from tests.support.command import Farm
from tests.support.miniature import CATALOG
from tests.support.published import published_wheel

# One real test of each suite, since the whole of them takes minutes under QEMU.
FEW_TESTS = "PYTEST_ADDOPTS=-k 'test_cublas or test_abi_is_as_declared or test_printing'"
TRY_TORCH = "import torch; print(torch.__version__, torch.ones(2, 3).sum().item())"

pytestmark = pytest.mark.full


def variables_in(folder):
    """The platform's torch is the published wheel, so that the build compiles nothing."""
    wheel = published_wheel("torch==2.6.0", "3.13", "aarch64")
    source = {"kind": "wheel", "files": [{"location": str(wheel), "sha256": sha256(wheel)}]}
    (folder / "lab").mkdir()
    (folder / "lab/debian-13.yaml").write_text(
        json.dumps({"packages": {"torch": {"source": source}}})
    )
    return {
        "FARM_INDEX": str(folder / "index $(date)"),
        "FARM_CATALOG": f"{CATALOG}:{folder / 'lab'}",
    }


@contextmanager
def few_tests(board):
    ask(board, 'cd .ssh; mv environment usual; { cat usual; echo "$1"; } >environment', FEW_TESTS)
    try:
        yield
    finally:
        ask(board, "mv .ssh/usual .ssh/environment")


def entry_of(emulator):
    return yaml.safe_load(inventory_of(emulator).read_text())["devices"]["emulator"]


@pytest.fixture(scope="module")
def night(emulator, board, tmp_path_factory):
    """In a copy of this repository, with one store for all jobs."""
    folder = tmp_path_factory.mktemp("night")
    variables = variables_in(folder) | {"FARM_INVENTORY": str(inventory_of(emulator))}
    variables["FARM_STORE"] = str(folder / "the store")
    runner = Runner(folder, variables, emulator.env)
    with few_tests(board):
        runner.run()
    runner.store, runner.index = variables["FARM_STORE"], Path(variables["FARM_INDEX"])
    return runner


@pytest.fixture(scope="module")
def installed(emulator, board, night):
    options = ["--host=emulator", f"--store={night.store}", "--json"]
    bundle = emulator("bundle", *options).json["path"]
    outcome = emulator("install", *options, f"--bundle={bundle}")
    assert outcome.code == 0, outcome.out
    return outcome.json["devices"][0]["path"]


def assert_published(night, index):
    assert night.ran == [("matrix", 0), ("build", 0), ("validate", 0), ("publish", 0)]
    cases = ElementTree.parse(night.folder / "reports/junit.xml").findall(".//testcase")
    assert len([case for case in cases if case.find("skipped") is None]) >= 2
    assert "emulator" in (night.folder / "reports/report.html").read_text()
    assert "partial" in night.summary.read_text()
    line = index / "debian-13-cpu"
    assert "torch-2.6.0-cp313-cp313" in (line / "torch/index.html").read_text()
    assert 'href="sympy/"' in (line / "index.html").read_text()
    assert "libtorch-2.6.0" in (line / "libtorch/index.html").read_text()


def test_the_workflows_commands_in_order(night):
    assert_published(night, night.index)


def test_the_workflows_commands_with_a_registry_and_an_empty_store_for_each_job(
    emulator, board, farm
):
    variables = variables_in(farm.folder)
    with team_with_a_registry(farm) as team, few_tests(board):
        team.declare(emulator=entry_of(emulator))
        night = team.runner(variables)
        night.fresh_caches = True
        night.run()
        assert_published(night, Path(variables["FARM_INDEX"]))
        assert len(set(night.stores)) == 4
        assert not any(store.exists() for store in (*night.stores, farm.store))
        # A colleague gets the build as validated, so it needs no --unvalidated.
        env = {"FARM_CATALOG": variables["FARM_CATALOG"]}
        assert team.member("pull", "--all", env=env).code == 0
    assert farm("install", "--all", "--dry-run", env=env).code == 0


def test_a_failed_validation_is_pushed_and_yanks_though_another_build_fails(emulator, farm):
    """The stored torch is a stand-in that fails every suite. No job has a Docker engine."""
    index = farm.folder / "index"
    wheel = {"tag": "py3-none-linux_aarch64", "python": "3.13", "version": "2.6.0"}
    stored(farm, "abcdef123456", days_old=1, libtorch=False, **wheel)
    assert farm("publish", index, "--no-dependencies").code == 0
    page = index / "debian-13-cpu/torch/index.html"
    assert "data-yanked" not in page.read_text()
    with team_with_a_registry(farm) as team:
        entry = entry_of(emulator)
        team.declare(named=entry | {"build": "abcdef123456"}, unbuilt=entry)
        assert team.member("push", "--key", team.key).code == 0
        env = {"DOCKER_HOST": f"unix://{farm.folder}/no-engine"}
        ran = team.runner({"FARM_INDEX": str(index)}, env).run()
    assert ran[:5] == [("matrix", 0), ("build", 0), ("build", 4), ("validate", 1), ("validate", 2)]
    assert ran[5:] == [("publish", 2)]  # Nothing is left to publish.
    assert "build abcdef123456 failed validation" in page.read_text()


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
