"""Real PyTorch, torchvision and torchaudio, as far as a Debian mirror and PyPI allow."""

from pathlib import Path

import pytest

from tests.rehearsals import parts
from tests.rehearsals.repository import Repository
from tests.rehearsals.stage import gpus_of, needed_by
from tests.release.tools import ROOT
from tests.support.projects import make_project
from tests.support.published import published_wheel

pytestmark = pytest.mark.full


def test_pytorchs_cuda_files_compile_for_orin(farm):
    outcome = farm("build", "--target=debian-cuda", "--mode=cross", "--check", "--json")
    objects = list(map(Path, outcome.json["objects"]))
    kernels = [gpus_of(path) for path in objects if path.name.endswith(".cu.o")]
    assert "CUDACachingAllocator.cpp.o" in [path.name for path in objects]
    assert kernels == [["sm_87"]] * len(kernels)
    assert len(kernels) >= 25


@pytest.fixture
def cuda_torch(rehearsal):
    """The flags for Debian's CUDA torch, with what it needs to load being served."""
    repository = Repository("debian")
    files = parts.driver_and_cudnn(rehearsal.folder / "driver")
    # Debian's own nvidia-cudnn downloads from NVIDIA, and its driver needs a kernel module.
    provides = {"Provides": "libcuda1 (= 550), libcuda.so.1 (= 550)"}
    repository.publish("debian", "trixie", "arm64", {"nvidia-cudnn": (files, provides)})
    rehearsal.use_repositories("debian-13-cuda", repositories=repository.entry("debian", "trixie"))
    with repository.serving():
        yield "--target=debian-cuda", f"--torch-wheel={parts.debian_cuda_wheel()}"


def test_the_example_gets_its_kernel_and_a_package_that_drops_its_own_is_refused(
    rehearsal, cuda_torch
):
    rehearsal.build(*cuda_torch, f"--with={ROOT}/examples/extension")
    assert "imported robot-ops 1.0" in rehearsal.log
    assert gpus_of(rehearsal.extract("robot-ops", "robot_ops/_C.so")) == ["sm_87"]

    deaf = make_project(rehearsal.folder / "deaf", "deaf", compiled=True)
    (deaf / "kernel.cu").write_text("__global__ void kernel() {}\n")
    error = rehearsal("build", *cuda_torch, f"--with={deaf}", "--json").json["error"]
    assert (error["code"], "--set deaf:FORCE_CUDA=0" in error["fix"]) == (
        "package-without-cuda",
        True,
    )


def test_torchvision_gets_kernels_for_debians_cuda_torch(rehearsal, cuda_torch):
    rehearsal.build(*cuda_torch, "--with=torchvision")
    assert "imported torchvision 0.21.0+debian13.sm87" in rehearsal.log
    gpus = gpus_of(rehearsal.extract("torchvision", "torchvision/_C.so"))
    assert set(gpus) == {"sm_87"}
    assert len(gpus) >= 6  # One for each operator.


def test_torchaudio(rehearsal):
    torch = published_wheel("torch==2.6.0", "3.13", "aarch64")
    rehearsal.build("--target=debian", f"--torch-wheel={torch}", "--with=torchaudio")
    assert "imported torchaudio 2.6.0+debian13" in rehearsal.log
    library = rehearsal.extract("torchaudio", "torchaudio/lib/libtorchaudio.so")
    assert "libtorch_cpu.so" in needed_by(library)
