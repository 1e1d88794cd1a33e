"""Real programs and libraries, rearranged to stand where NVIDIA's and PyTorch's would."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path

from tests.onboard.board import cached
from tests.rehearsals.debian import unpacked
from tests.rehearsals.toolkits import LIBRARIES, driver_stub
from tests.release.tools import run
from tests.support.published import published_wheel


def cuobjdump():
    """CUDA 13's, the first to know Thor."""

    def extract(folder):
        wheel = published_wheel("nvidia-cuda-cuobjdump==13.2.51", "3.12", os.uname().machine)
        with zipfile.ZipFile(wheel) as archive:
            Path(archive.extract("nvidia/cu13/bin/cuobjdump", folder)).chmod(0o755)

    return cached("cuobjdump-13.2", extract) / "nvidia/cu13/bin/cuobjdump"


def standalone_pythons(version):
    """A folder for FARM_PYTHONS, from conda-forge, since python-build-standalone is on GitHub."""

    def make(folder):
        folder.mkdir()
        for machine, platform in (("aarch64", "linux-aarch64"), ("x86_64", "linux-64")):
            with tempfile.TemporaryDirectory() as scratch:
                create = ["micromamba", "create", "-qy", "--no-pyc", "-c", "conda-forge"]
                create += [f"--platform={platform}", "--relocate-prefix=/opt/python"]
                run(*create, "-p", f"{scratch}/python", f"python={version}")
                archive = folder / f"cpython-{version}-{machine}.tar"
                run("tar", "-cf", archive, "-C", scratch, "--exclude=share/terminfo", "python")

    return cached(f"pythons-{version}", make)


def driver_and_cudnn(root):
    """What lets a CUDA torch load without a GPU: NVIDIA's stub driver, and cuDNN's front end."""
    (root / LIBRARIES).mkdir(parents=True)
    shutil.copy(driver_stub(), root / LIBRARIES / "libcuda.so.1")
    with zipfile.ZipFile(
        published_wheel("nvidia-cudnn-cu12==9.5.1.17", "3.13", "aarch64")
    ) as wheel:
        library = wheel.read("nvidia/cudnn/lib/libcudnn.so.9")
    (root / LIBRARIES / "libcudnn.so.9").write_bytes(library)
    return root


def debian_cuda_wheel():
    """Debian's python3-torch-cuda as a wheel. Its libraries stay apt's to install."""

    def make(folder):
        folder.mkdir()
        site = unpacked("trixie", "arm64", "python3-torch-cuda") / "usr/lib/python3/dist-packages"
        development = unpacked("trixie", "arm64", "libtorch-cuda-dev")
        places = {
            site: "",
            development / LIBRARIES / "cmake": "torch/share/cmake",
            development / "usr/include": "torch/include",
        }
        opened = f"./{LIBRARIES}/libtorch_global_deps.so*"  # Python opens this one by its path.
        libraries = unpacked("trixie", "arm64", "libtorch-cuda-2.6", opened) / LIBRARIES
        tag, info = "cp313-cp313-linux_aarch64", "torch-2.6.0+debian.dist-info"
        with zipfile.ZipFile(folder / f"torch-2.6.0+debian-{tag}.whl", "w") as wheel:
            for top, prefix in places.items():
                for parent, _, names in os.walk(top):
                    for path in (Path(parent, name) for name in names):
                        unwanted = ".egg-info" in parent or path.match("bin/test_*")
                        if not path.is_symlink() and not unwanted:
                            wheel.write(path, Path(prefix, path.relative_to(top)))
            wheel.write(site / "torch-2.6.0+debian.egg-info/PKG-INFO", f"{info}/METADATA")
            wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
            name = "libtorch_global_deps.so"
            wheel.write(libraries / f"{name}.2.6", f"torch/lib/{name}")
            wheel.writestr(f"{info}/RECORD", "")

    (wheel,) = cached("debian-cuda-torch-2.6", make).iterdir()
    return wheel
