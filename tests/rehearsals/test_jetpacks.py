"""The recipes of JetPack 4 to 7, on Debian bases and a stand-in for NVIDIA's repository."""

import shutil
import tarfile
import zipfile
from contextlib import contextmanager
from pathlib import PurePath

import pytest

from farm.catalog import Catalog, Request
from farm.engine.mirror import debian_mirror
from farm.files import download
from tests.build.test_programs import declare, project, stored
from tests.catalog.test_patches import DEBIAN_SOURCE, patched_file
from tests.onboard.board import cached
from tests.rehearsals import parts
from tests.rehearsals.stage import gpus_of, needed_by
from tests.rehearsals.system import stand_in
from tests.support.miniature import FILES, make_checkout
from tests.support.published import published_wheel
from tests.support.sbom import sbom_of

pytestmark = pytest.mark.full


@contextmanager
def nvidia(rehearsal, recipe):
    rehearsal.overlay(recipe.target.platform, "needs: {disk: 5}")
    with stand_in(recipe, rehearsal.folder) as folders:
        rehearsal.env["FARM_CATALOG"] += "".join(f":{folder}" for folder in folders)
        yield


def resolve(**request):
    return Catalog.load().resolve(Request(**request))


def upstream_files(names):
    """From PyTorch 1.13.1, for the patches to apply to."""

    def extract(folder):
        path, sha256 = DEBIAN_SOURCE
        with tarfile.open(download(f"{debian_mirror()}/{path}", sha256)) as archive:
            for member in archive:
                if (name := member.name.partition("/")[2]) in names:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(archive.extractfile(member).read())

    return cached("-".join(PurePath(name).stem for name in sorted(names)), extract)


@pytest.mark.parametrize(("target", "patched", "gpu"), [("nano", 3, "53"), ("xavier", 1, "72")])
def test_jetpack_4_with_its_patches_and_the_old_way_of_calling_nvcc(
    rehearsal, target, patched, gpu
):
    recipe = resolve(target=target, jetpack="4.6.3", torch="1.10.2", python="3.9")
    checkout, patches = make_checkout(rehearsal.folder), recipe.packages[0].patches
    shutil.copytree(upstream_files(set(map(patched_file, patches))), checkout, dirs_exist_ok=True)
    with zipfile.ZipFile(published_wheel("torch==1.10.2", "3.6.15", "aarch64")) as wheel:
        modules = [name for name in wheel.namelist() if "/Modules_CUDA_fix/" in name]
        wheel.extractall(rehearsal.folder, modules)
    shutil.move(rehearsal.folder / "torch/share/cmake/Caffe2/Modules_CUDA_fix", checkout / "cmake")
    with nvidia(rehearsal, recipe):
        choice = ("--jetpack=4.6.3", "--torch=1.10.2", "--python=3.9")
        rehearsal.build(f"--target={target}", *choice, f"--source={checkout}")
    assert "nvcc is /opt/farm/launch-nvcc" in rehearsal.log
    assert rehearsal.log.count("patching file") == patched
    assert f"imported torch 1.10.2+jp4.6.sm{gpu}" in rehearsal.log
    assert set(gpus_of(rehearsal.extract("torch", "torch/lib/libtorch_cuda.so"))) == {f"sm_{gpu}"}


def test_jetpack_5_loads_its_own_openblas_beside_the_systems(rehearsal):
    with nvidia(rehearsal, resolve(target="xavier")):
        rehearsal.build("--target=xavier", f"--source={make_checkout(rehearsal.folder)}")
    assert "imported torch 2.1.2+jp5.1.sm72" in rehearsal.log
    assert "torch gets 42 from OpenBLAS 0.3.28" in rehearsal.log
    assert "the system has OpenBLAS 0.3.13" in rehearsal.log
    needed = needed_by(rehearsal.extract("torch", "torch/lib/libtorch.so"))
    assert [name for name in needed if "blas" in name] == ["libscipy_openblas.so"]
    (build,) = rehearsal("builds", "--json").json["builds"]
    blas = sbom_of(rehearsal, "--build", build["id"]).named("openblas", inside="torch")
    assert blas["version"] == "0.3.28"
    assert blas["pedigree"]["ancestors"][0]["purl"] == "pkg:pypi/scipy-openblas32@0.3.28.0.2"
    assert set(gpus_of(rehearsal.extract("torch", "torch/lib/libtorch_cuda.so"))) == {"sm_72"}


def test_jetpack_5_builds_real_torchvision(rehearsal):
    torch = published_wheel("torch==1.13.1", "3.9", "aarch64")
    rehearsal.overlay("boards", "xavier: {gpu: null}")  # Or the audit would refuse that torch.
    with nvidia(rehearsal, resolve(target="xavier")):
        rehearsal.build("--target=xavier", f"--torch-wheel={torch}", "--with=torchvision")
    assert "imported torchvision 0.14.1+jp5.1" in rehearsal.log
    assert "libtorch_cpu.so" in needed_by(rehearsal.extract("torchvision", "torchvision/_C.so"))
    assert "libjpeg.so.62" in needed_by(rehearsal.extract("torchvision", "torchvision/image.so"))


def test_jetpack_6_with_scikit_build_core_and_a_python_of_its_own(rehearsal):
    checkout, version = make_checkout(rehearsal.folder), "2.14.1+jp6.1.sm87"
    (checkout / "setup.py").unlink()
    project = (FILES / "scikit-build-core.toml").read_text().replace("<version>", version)
    (checkout / "pyproject.toml").write_text(project)
    (checkout / "torch/version.py").write_text(f"__version__ = {version!r}\n")
    rehearsal.env["FARM_PYTHONS"] = str(parts.standalone_pythons("3.10"))
    with nvidia(rehearsal, resolve(target="orin", torch="2.14.1")):
        rehearsal.build("--target=orin", "--torch=2.14.1", "--python=3.10", f"--source={checkout}")
    assert rehearsal.wheel("torch").name == f"torch-{version}-cp310-cp310-linux_aarch64.whl"
    assert f"imported torch {version}" in rehearsal.log
    assert "scikit-build-core" in rehearsal.log
    assert set(gpus_of(rehearsal.extract("torch", "torch/lib/libtorch_cuda.so"))) == {"sm_87"}


def test_jetpack_7_has_every_part_of_nvcc_on_both_sides(rehearsal):
    with nvidia(rehearsal, resolve(target="thor", jetpack="7.0")):
        source = f"--source={make_checkout(rehearsal.folder)}"
        rehearsal.build("--target=thor", "--jetpack=7.0", "--python=3.13", source)
    assert "imported torch 2.11.0+jp7.0.sm110" in rehearsal.log
    assert "stays slow under QEMU" not in rehearsal.said
    assert set(gpus_of(rehearsal.extract("torch", "torch/lib/libtorch_cuda.so"))) == {"sm_110"}


def test_jetpack_7_imports_a_given_wheel_with_the_stub_and_builds_a_cuda_program(rehearsal):
    checkout, folder = make_checkout(rehearsal.folder), rehearsal.folder
    with (checkout / "torch/__init__.py").open("a") as file:
        file.write("\nimport ctypes\nctypes.CDLL('libcuda.so.1')\n")
    lists = "project(node CXX CUDA)\nadd_executable(node main.cu)\ninstall(TARGETS node)"
    project(folder / "node", lists)
    kernel = (checkout / "src/kernel.cu").read_text()
    (folder / "node/main.cu").write_text(kernel + "int main() { launch(nullptr); }\n")
    with nvidia(rehearsal, resolve(target="thor", jetpack="7.0")):
        rehearsal.build("--target=thor", "--jetpack=7.0", "--python=3.13", f"--source={checkout}")
        given = str(rehearsal.wheel("torch"))
        declare(rehearsal, target="thor", jetpack="7.0", torch_wheel=given, programs=["node"])
        assert rehearsal("build", "--all", "--mode=cross").code == 0
    with tarfile.open(*stored(rehearsal)) as archive:
        (folder / "built").write_bytes(archive.extractfile("bin/node").read())
    assert set(gpus_of(folder / "built")) == {"sm_110"}


def test_jetpack_7_imports_pypis_cuda_torch_with_the_libraries_that_it_requires(rehearsal):
    torch = published_wheel("torch==2.12.1", "3.13", "aarch64")
    with nvidia(rehearsal, resolve(target="thor")):
        rehearsal.build("--target=thor", f"--torch-wheel={torch}")
    assert "imported torch 2.12.1+cu130" in rehearsal.log
    assert rehearsal.manifest["features"]["USE_CUDNN"]
    assert [each["kind"] for each in rehearsal.manifest["artifacts"]] == ["wheel"]
    assert "no libtorch archive" in rehearsal.said
