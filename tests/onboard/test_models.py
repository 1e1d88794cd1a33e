import subprocess
from pathlib import Path

import pytest

from tests.onboard.board import Board, recent_torch

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([recent_torch(), Path(__file__).with_name("models.py")], cwd=folder, check=True)
    for name in ("misspelt", "misshapen", "huge"):
        (folder / f"{name}.pt").symlink_to("policy.pt")
    return folder


@pytest.fixture(scope="module")
def report(models):
    inputs = {"samples": "2 X 28, 2:INT64", "misspelt": "1by28", "misshapen": "1x27"}
    inputs["huge"] = "99999x99999x28"
    given = [{"path": path, "inputs": inputs.get(path.stem)} for path in models.glob("*.pt")]
    return Board(recent_torch(), models).run(suites=[], models=given)


def on_cpu(report, name):
    (result,) = (r for r in report.results if f"{name}.pt" in r["test"] and "cpu" in r["test"])
    return result


@pytest.mark.parametrize("name", ["policy", "vision", "samples"])
def test_a_healthy_model_passes(report, name):
    result = on_cpu(report, name)
    assert (result["suite"], result["outcome"], result["message"]) == ("model", "passed", "")


def test_a_models_own_nan_is_traced_to_its_pass_and_operator(report):
    result = on_cpu(report, "decays")
    assert result["code"] == "model-not-finite"
    assert "pass 4 of 20" in result["message"] and "aten::sqrt" in result["message"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("weights", "It must be TorchScript"),
        ("misspelt", "'1by28' is not the shape of an input"),
        ("misshapen", "with the inputs 1x27:float32"),
        ("huge", "over 100,000,000 elements"),
    ],
)
def test_bad_input_is_explained(report, name, words):
    result = on_cpu(report, name)
    assert result["code"] == "bad-model" and words in result["message"]


@pytest.mark.parametrize(("fault", "words"), [("STALE", "(64 NaN)"), ("FINITE", "values wrong;")])
def test_a_faulty_blas_is_traced_to_its_operator(board, models, fault, words):
    given = [{"path": models / "policy.pt"}]
    result = on_cpu(board.run(env=board.shim(fault), suites=[], models=given), "policy")

    assert result["code"] == "faulty-library" and "pass 1 of 20 on cpu" in result["message"]
    assert words in result["message"].partition("go wrong is aten::linear (operator 1): ")[2]
