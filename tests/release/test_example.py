"""examples/libtorch against archives that were moved after unpacking."""

import importlib.util
import platform
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from farm.devices.workspace import Upload, locked
from farm.files import sha256
from farm.onboard.pinning import retire_libtorch
from farm.paths import data_dir
from tests.onboard.board import altered_libtorch, cached
from tests.release.tools import ROOT, ask, pip_programs, provide_libtorch, run
from tests.support.published import published_wheel

EXAMPLE = ROOT / "examples/libtorch"
PACKER = data_dir("docker") / "steps/libtorch.py"
SAYS = "sum 6 on cpu"

pytestmark = pytest.mark.full


def packer():
    spec = importlib.util.spec_from_file_location("libtorch", PACKER)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def archive_of(version, python, machine):
    def pack(out):
        out.mkdir()
        wheel = published_wheel(f"torch=={version}", python, machine)
        with tempfile.TemporaryDirectory() as tree, zipfile.ZipFile(wheel) as archive:
            archive.extractall(tree)
            packer().pack(Path(tree), version, out)

    (archive,) = cached(f"libtorch-{version}-{machine}-{sha256(PACKER)[:12]}", pack).iterdir()
    return archive


@pytest.fixture(scope="module")
def libtorch(tmp_path_factory):
    """One that runs on this machine."""
    folder = tmp_path_factory.mktemp("unpacked")
    run("tar", "-xf", archive_of("2.13.0", "3.11", platform.machine()), "-C", folder)
    yield (folder / "libtorch").rename(folder / "moved here")
    shutil.rmtree(folder)


def test_find_package_with_jetpack_5s_cmake_on_arm64(board, tmp_path):
    """PyPI has CMake 3.16 for x86 only, which the emulator on an x86 machine can run too."""
    (cmake,) = pip_programs("cmake-3.16", "cmake==3.16.3.post1").parent.rglob("cmake/data")
    tools = tmp_path / "tools.tar"
    parts = ["-C", cmake.parent, "data/bin/cmake", "data/share", "-C", EXAMPLE.parent, "libtorch"]
    run("tar", "-cf", tools, *parts)
    script = """
        cd "$1"; tar -xf "$2"; mv libtorch example
        tar -xf "$3"; mv libtorch 'moved here'
        data/bin/cmake --version | grep 'version 3.16'
        data/bin/cmake -S example -B build -DCMAKE_PREFIX_PATH="$PWD/moved here"
        make -C build
        build/hello_torch
    """
    uploads = [Upload.of(tools), Upload.of(archive_of("2.6.0", "3.13", "aarch64"))]
    with locked(board) as workspace:
        assert ask(board, script, workspace.folder, *workspace.upload(uploads)) == SAYS


def test_a_program_built_through_current_names_its_own_libtorch(tmp_path):
    folder, current = tmp_path.resolve() / "farm-libtorch/abc", tmp_path / "current"
    provide_libtorch(archive_of("2.13.0", "3.11", platform.machine()), folder)
    current.symlink_to(folder)
    run("cmake", "-S", EXAMPLE, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={current}")
    run("cmake", "--build", tmp_path / "build")
    made = shutil.copytree(EXAMPLE, tmp_path / "made")
    run("make", f"PKG_CONFIG_PATH={current}/lib/pkgconfig", cwd=made)
    current.unlink()
    programs = [tmp_path / "build/hello_torch", made / "hello_torch"]
    assert list(map(run, programs)) == [SAYS, SAYS]
    retire_libtorch(folder)
    for program in programs:
        with pytest.raises(AssertionError, match="Build it again"):
            run(program)


def test_pkg_config(libtorch, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "example")
    run("make", f"PKG_CONFIG_PATH={libtorch}/lib/pkgconfig", cwd=folder)
    assert run(folder / "hello_torch") == SAYS


@pytest.mark.parametrize("project", [EXAMPLE, ROOT / "farm/onboard/suites/cpp"])
def test_a_torch_that_asks_for_its_standard_as_a_feature(libtorch, tmp_path, project):
    """As from 2.15. Those on PyPI are CUDA builds, which CMake takes only beside a toolkit."""
    name = "share/cmake/Torch/TorchConfig.cmake"
    config, count = re.subn(r"CXX_STANDARD \d+", "", (libtorch / name).read_text())
    config += "target_compile_features(torch INTERFACE cxx_std_20)\n"
    newer = altered_libtorch(libtorch, tmp_path / "libtorch", {name: config})
    (tmp_path / "checks.o").touch()
    settings = [f"-DCMAKE_PREFIX_PATH={newer}", f"-DCHECKS_OBJECT={tmp_path}/checks.o"]
    run("cmake", "-S", project, "-B", tmp_path / "build", *settings)
    (flags,) = tmp_path.glob("build/CMakeFiles/*.dir/flags.make")
    assert (count, "++20" in flags.read_text()) == (1, True)


def test_colcon(libtorch, tmp_path):
    parts = ("core", "cmake", "ros", "recursive-crawl", "package-information")
    colcon = pip_programs("colcon", *(f"colcon-{part}" for part in parts)) / "colcon"
    shutil.copytree(EXAMPLE, tmp_path / "src/hello_torch")
    assert "ros.cmake" in run(colcon, "list", cwd=tmp_path)
    build = ["build", "--cmake-args", f"-DCMAKE_PREFIX_PATH={libtorch}"]
    run(colcon, *build, cwd=tmp_path)
    shutil.rmtree(tmp_path / "build")
    assert run(tmp_path / "install/hello_torch/lib/hello_torch/hello_torch") == SAYS
