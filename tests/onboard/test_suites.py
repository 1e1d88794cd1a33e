"""The suites pass on a healthy torch, and each planted fault is reported as what it is."""

import os
import re
import shutil
import subprocess

import pytest

from tests.onboard.board import OBJECTS, ONBOARD, altered_libtorch, cached
from tests.release.tools import ROOT

CONFIG = "share/cmake/Torch/TorchConfig.cmake"


def test_a_healthy_torch_passes_and_says_what_did_not_run(board):
    home = board.folder / "home"
    home.mkdir()
    report = board.run(env={"HOME": str(home)})

    assert report.problems == []
    (plan,) = (event["suites"] for event in report.events if event["event"] == "plan")
    assert len(report.results) == sum(plan.values())
    assert len(report.having("skipped", "cuda")) == plan["cuda"] > 30
    assert all("`gpu: false`" in result["message"] for result in report.having("skipped"))
    for test in ("model_runs[cpu-flags]", "cpp[cpu-O0-policy]", "cpp[cpu-O2-conv2d]"):
        assert report[test]["outcome"] == "passed"
    assert list(home.iterdir()) == []


@pytest.mark.full
def test_the_cuda_suite_runs_on_the_cpu_under_plain_pytest(board):
    command = [board.python, "-m", "pytest", "-q", ONBOARD / "suites/cuda", "--gpu-device=cpu"]
    done = subprocess.run(command, cwd=board.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert re.search(r"\b3\d passed, 2 skipped", done.stdout), done.stdout


def test_the_cuda_suite_fails_on_wrong_products_and_a_slow_start(board):
    options = "--gpu-device=cpu --first-kernel-timeout=0.01 -k 'cublas or copy or first_kernel'"
    env = {**board.shim("FINITE"), "PYTEST_ADDOPTS": options}
    report = board.run(suites=["cuda"], gpu=True, env=env)

    assert report["test_cublas[single-float32]"]["code"] == "faulty-library"
    assert report["test_cublas[single-float64]"]["outcome"] == "passed"
    assert report["test_gradients_through_a_copy"]["code"] == "faulty-library"
    assert report["test_first_kernel_runs_in_time"]["code"] == "first-kernel-timeout"


def test_a_missing_gpu_fails_unless_declared(board):
    only = "cublas or (eager and gemm)"
    report = board.run(only, {"CUDA_VISIBLE_DEVICES": ""}, suites=["cuda", "nan"], gpu=True)

    assert [result["test"] for result in report.having("passed")] == [
        "test_python.py::test_eager[cpu-gemm]"
    ]
    assert {result["suite"] for result in report.having("failed")} == {"cuda", "nan"}
    assert all(r["message"].startswith("Missing GPU: ") for r in report.having("failed"))


def test_a_blas_that_gives_nan_only_when_primed(board):
    report = board.run("cpu", board.shim("STALE"), suites=["nan"])

    ways = ("eager[cpu-{}]", "cpp[cpu-O0-{}]", "cpp[cpu-O2-{}]")
    cases = ("policy", "policy-addmm", "gemm", "conv2d")
    expected = [way.format(case) for way in ways for case in cases]
    failed = {result["test"].partition("::test_")[2]: result for result in report.having("failed")}
    expected.remove("eager[cpu-policy-addmm]")  # Only TorchScript splits the bias from the product.
    assert set(failed) == {*expected, "scripted[cpu-policy]", "scripted[cpu-policy-addmm]"}
    for result in failed.values():
        assert result["code"] == "faulty-library"
        assert "6 of 6 from_blob, primed; 3 of 3 clone(), primed; 0 of 3" in result["message"]
        assert "libstaleblas.so" in result["message"]
    assert failed["cpp[cpu-O2-policy]"]["message"].startswith(
        "Faulty library: in pass 1 of 15 (from_blob, primed) on cpu, mm (step 1 of 5) gave "
        "64 of 64 values wrong (64 NaN); at [0, 1, 2, 3] got [nan, nan, nan, nan], expected ["
    )


@pytest.mark.full
def test_a_blas_that_gives_finite_wrong_values(board):
    report = board.run("cpu and (gemm or exp)", board.shim("FINITE"), suites=["nan"])

    assert len(report.having("failed")) == 3
    for result in report.having("failed"):
        assert "mm gave 64 of 64 values wrong; " in result["message"]
        assert "got [27, 27, 27, 27], expected [28, 28, 28, 28]" in result["message"]
        assert "3 of 3 clone(), not primed" in result["message"]


def test_a_dangling_buffer_is_not_blamed_on_the_library(board):
    source = board.onboard / "suites/cpp/checks.cpp"
    last_use = "    input = input.to(device);\n"
    assert last_use in source.read_text()
    freed = last_use + "    std::vector<float>().swap(buffer);\n"
    source.write_text(source.read_text().replace(last_use, freed))
    result = board.run("cpu-O0-policy and not addmm", suites=["nan"])["[cpu-O0-policy]"]

    assert result["code"] == "dangling-buffer"
    assert result["message"].startswith("Dangling buffer: in pass 1 of 15 (from_blob, primed)")
    assert "0 of 3 clone(), primed" in result["message"]


def test_a_mistake_in_a_suite_is_an_error_and_torchs_own_exception_is_not(board):
    mistakes = "def test_ours(): [][0]\ndef test_torchs(): torch.ones(2) @ torch.ones(3)\n"
    board.write("onboard/suites/nan/test_planted.py", f"import torch\n{mistakes}")
    board.write("onboard/suites/nan/test_planted_import.py", "no_such_name")
    report = board.run("planted", suites=["nan"])
    assert [(result["outcome"], result["code"]) for result in report.results] == [
        ("error", "suite-bug"),
        ("error", "suite-bug"),
        ("failed", None),
    ]


@pytest.mark.full
def test_a_program_that_loads_another_libtorch(board):
    (other := board.folder / "other").mkdir()
    libtorch = board.torch_folder
    shutil.copy(libtorch / "lib/libc10.so", other)
    only, env = "exceptions and flags", {"LD_LIBRARY_PATH": str(other)}
    command = [board.python, "-m", "pytest", board.onboard / "suites/link", "-k", only]
    command += [f"--work={OBJECTS}"]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert f"In the C++ program, libc10.so was loaded from {other}" in done.stdout


def test_a_wrong_cpp_abi(board):
    def make(folder):
        old_abi = 'set(TORCH_CXX_FLAGS "-D_GLIBCXX_USE_CXX11_ABI=0")\n'
        original = board.torch_folder
        altered_libtorch(original, folder, {CONFIG: (original / CONFIG).read_text() + old_abi})

    # At a lasting path, so that what is compiled against it is kept too.
    libtorch = cached(f"{board.python.parents[1].name}-wrong-abi", make)
    report = board.run("abi or (exceptions and flags)", suites=["link"], libtorch=libtorch)

    assert [result["code"] for result in report.results] == ["wrong-abi", "wrong-abi"]
    assert "undefined reference" in report["boundary[flags]"]["detail"]


@pytest.mark.full
def test_a_libtorch_without_its_headers(board):
    libtorch = altered_libtorch(board.torch_folder, board.folder / "libtorch", {})
    (libtorch / "include").unlink()
    board.write("libtorch/include/torch/script.h", "#include <ATen/ATen.h>\n")
    (result,) = board.run("headers", suites=["link"], libtorch=libtorch).results

    assert result["code"] == "build-failed"
    assert "ATen/ATen.h: No such file" in result["message"]


@pytest.mark.full
def test_a_board_without_a_compiler_is_the_labs_fault(board):
    (result,) = board.run("headers", {"CXX": "no-such-c++"}, suites=["link"]).results
    assert (result["outcome"], result["code"]) == ("error", "no-compiler")


# No test machine has a Jetson's GPU, so this plugin stands in for what one would answer.
A_NANO = """
import torch

def too_many(*_):
    raise RuntimeError("CUDA error: too many resources requested for launch")

torch.version.cuda = "10.2"
torch.cuda.is_available = lambda: True
torch.cuda.get_device_name = lambda _: "NVIDIA Tegra X1"
torch.cuda.get_device_capability = lambda _: (5, 3)
torch.cuda.get_arch_list = lambda: ["sm_72", "compute_72"]
torch.backends.cudnn.is_available = lambda: False
torch.nn.functional.max_pool2d = too_many
"""


def test_a_build_that_does_not_suit_the_gpu(board):
    options = "-p nano --gpu-device=cpu:0 -k 'capability or batch_norm or max_pool2d'"
    env = {"PYTHONPATH": str(board.write("plugin/nano.py", A_NANO).parent)}
    report = board.run(env={**env, "PYTEST_ADDOPTS": options}, suites=["cuda"], gpu=True)

    codes = [result["code"] for result in report.results]
    assert codes == ["cuda-arch-missing", "thread-limit", "missing-cudnn"]
    assert "is sm_53, but this torch was built for sm_72" in report.results[0]["message"]


@pytest.mark.full
def test_the_example_checks_pass_but_for_the_feature_that_this_wheel_lacks(board):
    report = board.run(suites=[], tests=[ROOT / "examples/checks/test_features.py"])

    assert len(report.having("passed")) == 4
    (skipped,) = report.having("skipped")
    assert skipped["message"] == "This build has no XNNPACK."
