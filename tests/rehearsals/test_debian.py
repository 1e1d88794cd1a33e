"""Real PyTorch, torchvision and torchaudio, as far as a Debian mirror and PyPI allow."""

from pathlib import Path

import pytest

from tests.rehearsals import parts
from tests.rehearsals.repository import Repository
from tests.rehearsals.stage import gpus_of, needed_by
from tests.support.published import published_wheel

pytestmark = pytest.mark.full


def test_pytorchs_cuda_files_compile_for_orin(farm):
    outcome = farm("build", "--target=debian-cuda", "--mode=cross", "--check", "--json")
    objects = list(map(Path, outcome.json["objects"]))
    kernels = [gpus_of(path) for path in objects if path.name.endswith(".cu.o")]
    assert "CUDACachingAllocator.cpp.o" in [path.name for path in objects]
    assert kernels == [["sm_87"]] * 25


def test_torchvision_gets_kernels_for_debians_cuda_torch(rehearsal):
    repository = Repository("debian")
    files = parts.driver_and_cudnn(rehearsal.folder / "driver")
    # Debian's own nvidia-cudnn downloads from NVIDIA, and its driver needs a kernel module.
    provides = {"Provides": "libcuda1 (= 550), libcuda.so.1 (= 550)"}
    repository.publish("debian", "trixie", "arm64", {"nvidia-cudnn": (files, provides)})
    rehearsal.use_repositories("debian-13-cuda", repositories=repository.entry("debian", "trixie"))
    torch = parts.debian_cuda_wheel()
    with repository.serving():
        rehearsal.build("--target=debian-cuda", f"--torch-wheel={torch}", "--with=torchvision")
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
