"""The suites, standalone, on the oldest and the newest torch that the catalog has."""

import json

import pytest

from farm.paths import data_dir
from tests.onboard.board import NEWEST, OLDEST, Board, published_torch, python_3_6_with
from tests.release.test_example import packer
from tests.release.tools import run

pytestmark = pytest.mark.full


@pytest.mark.parametrize("release", [OLDEST, NEWEST])
def test_every_suite_passes(release, tmp_path):
    python = python_3_6_with(release) if release == OLDEST else published_torch(release)
    board = Board(python, tmp_path)
    policy = "import torch; from onboard.suites.torchscript import script; "
    board.ask(policy + "script(torch.nn.Linear(28, 4)).save('policy.pt')")
    report = board.run(models=[{"path": tmp_path / "policy.pt"}])
    assert report.problems == []
    assert len(report.having("passed", "nan")) > 40 and report.having("passed", "model")
    assert report["model_runs[cpu-flags]"]["outcome"] == "passed"

    # An old torch has no half-precision kernels for the CPU.
    options = "--gpu-device=cpu" + " -k 'not float16 and not half'" * (release == OLDEST)
    rehearsal = board.run(env={"PYTEST_ADDOPTS": options}, suites=["cuda"], gpu=True)
    assert (rehearsal.problems, len(rehearsal.having("passed")) > 25) == ([], True)


@pytest.mark.parametrize("release", [OLDEST, NEWEST])
def test_a_built_torchs_features_are_read_from_itself(release, tmp_path):
    python = python_3_6_with(release) if release == OLDEST else published_torch(release)
    run(python, data_dir("docker") / "steps/first_import.py", tmp_path, "{}")
    features = json.loads((tmp_path / "features.json").read_text())
    print(features)
    assert features["USE_LAPACK"] and features["USE_PYTORCH_QNNPACK"] and features["USE_OPENMP"]
    assert not features["USE_MPI"]
    if release == NEWEST:
        assert len(features) == 16  # Every question has an answer.
        assert features["USE_CUPTI_SO"] and features["USE_TENSORPIPE"]


def test_a_cuda_build_is_not_blamed_for_a_board_without_a_gpu(tmp_path):
    board = Board(published_torch(NEWEST), tmp_path)
    (result,) = board.run("curand", {"CUDA_VISIBLE_DEVICES": ""}, suites=["cuda"], gpu=True).results
    assert (result["outcome"], result["code"]) == ("error", "missing-gpu")


def test_the_newest_torchs_standard_reaches_torch_pc(tmp_path):
    torch = Board(published_torch(NEWEST), tmp_path).torch_folder
    assert "-std=c++20" in packer().pkg_config(torch, NEWEST)
