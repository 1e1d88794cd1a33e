"""Real packages against PyPI's arm64 torch: on the emulator, and as an image."""

import shutil

import pytest

from tests.rehearsals.stage import Rehearsal
from tests.release.tools import ROOT, run
from tests.support.published import published_wheel
from tests.support.registry import board_with_docker, registry

CHECKS = """
import torch, torch_scatter, torchmetrics

def test_scatter():
    values, groups = torch.tensor([1.0, 5, 3, 2]), torch.tensor([0, 1, 1, 0])
    largest, places = torch_scatter.scatter_max(values, groups)
    assert (largest.tolist(), places.tolist()) == ([2, 5], [3, 1])

def test_a_requirement_that_needs_torch():
    error = torchmetrics.functional.mean_absolute_error(torch.ones(2), torch.tensor([2.0, 4]))
    assert error.item() == 2
"""

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    farm = Rehearsal(tmp_path_factory.mktemp("stack"))
    torch = published_wheel("torch==2.6.0", "3.13", "aarch64")
    packages = ["--with=torch-scatter==2.1.2", f"--with={ROOT}/examples/extension"]
    outcome = farm("build", "--target=debian", f"--torch-wheel={torch}", *packages, timeout=7200)
    assert outcome.code == 0
    (farm.folder / "requirements.txt").write_text("torch>=2\ntorchmetrics==1.6.1\n")
    (farm.folder / "checks").mkdir()
    (farm.folder / "checks/test_packages.py").write_text(CHECKS)
    shutil.copy(ROOT / "examples/extension/test_robot_ops.py", farm.folder / "checks")
    return farm


def passed(outcome):
    (board,) = outcome.json["devices"]
    assert board["verdict"] == "partial", board["reason"]
    return {name: suite["passed"] for name, suite in board["suites"].items()}


def test_both_compute_right_values_on_the_emulator(stack, emulator):
    options = ["--host=emulator", "--suite=user", "--tests=checks", "-r", "requirements.txt"]
    outcome = stack("validate", *options, "--json", env={"FARM_STATE": emulator.env["FARM_STATE"]})
    assert passed(outcome) == {"user": 3}


def test_its_image_is_pushed_pulled_run_and_validated(stack):
    with registry(stack.folder / "registry") as address, board_with_docker(stack.folder):
        tag = f"{address}/robot:1"
        made = stack(
            "image",
            "--host=board",
            "-r",
            "requirements.txt",
            "--unvalidated",
            "--push",
            "--tag",
            tag,
        )
        assert made.code == 0
        run("docker", "rmi", tag)
        run("docker", "pull", tag)
        try:
            script = "import torch, torchmetrics; print(torch.__version__)"
            said = run("docker", "run", "--rm", "--network=none", tag, "python", "-c", script)
            assert said == "2.6.0+cpu"
            counts = passed(stack("validate", "--all", "--image", tag, "--tests=checks", "--json"))
            assert (counts["user"], counts["nan"] > 0) == (3, True)
        finally:
            run("docker", "rmi", tag)


def test_a_cpp_program_is_built_from_the_dev_image(stack):
    tag = stack("image", "--target=debian", "--dev", "--unvalidated", "--json").json["tag"]
    try:
        script = "cmake -S /example -B /tmp/b && cmake --build /tmp/b && /tmp/b/hello_torch"
        options = ["--rm", "--network=none", f"--volume={ROOT}/examples/libtorch:/example:ro"]
        assert run("docker", "run", *options, tag, "sh", "-c", script).endswith("sum 6 on cpu")
    finally:
        run("docker", "rmi", tag)
