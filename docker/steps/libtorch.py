"""Makes the libtorch archive from an unpacked torch wheel, so that one compile gives both.

As a program, `libtorch.py WHEEL FOLDER` does so for a wheel that was not compiled here.
"""

import io
import re
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Optional

import wheels

PYTHON_ONLY = ("libtorch_python.so", "libnnapi_backend.so")

PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
libdir=${{prefix}}/lib
includedir=${{prefix}}/include

Name: torch
Description: PyTorch's C++ library
Version: {version}
Cflags: -I${{includedir}} -I${{includedir}}/torch/csrc/api/include {flags}
Libs: -L${{libdir}} --for-linker=-rpath=${{libdir}} {libraries}
"""


def pkg_config(torch: Path, version: str) -> str:
    config = (torch / "share/cmake/Torch/TorchConfig.cmake").read_text(encoding="utf-8")
    standards = re.findall(r"(?:CXX_STANDARD |cxx_std_)(\d+)", config)
    flags = [f"-std=c++{number}" for number in standards[:1]]
    flags += re.findall(r"-D_GLIBCXX_USE_CXX11_ABI=[01]", config)[:1]
    names = ("torch", "torch_cuda", "torch_cpu", "c10_cuda", "c10")
    present = [f"-l{name}" for name in names if (torch / f"lib/lib{name}.so").exists()]
    # No program names a symbol of libtorch_cuda, so --as-needed would drop it and its kernels.
    # One word, because CMake and pkg-config reorder separate flags.
    kept = ",".join(["-Wl,--push-state,--no-as-needed", *present, "--pop-state"])
    libraries = " ".join([kept, *present])
    return PKG_CONFIG.format(version=version, flags=" ".join(flags), libraries=libraries)


def for_cpp(member: tarfile.TarInfo) -> Optional[tarfile.TarInfo]:
    return None if member.name.endswith(PYTHON_ONLY) else member


def pack(tree: Path, wheel: Path, out: Path) -> None:
    torch, version = tree / "torch", wheel.name.split("-")[1]
    if not (torch / "lib/libtorch.so").exists():  # A distribution's torch uses the system's.
        return
    # Published wheels keep the libraries that they bundle in a folder beside the package.
    for bundled in tree.glob("torch.libs/*"):
        bundled.rename(torch / "lib" / bundled.name)

    path = out / f"libtorch-{version}-linux_aarch64.tar.gz"
    written = {
        "build-version": version + "\n",
        "lib/pkgconfig/torch.pc": pkg_config(torch, version),
    }
    with tarfile.open(str(path), "w:gz", compresslevel=3) as archive:
        for name in ("include", "lib", "share"):
            archive.add(str(torch / name), f"libtorch/{name}", filter=for_cpp)
        for name, text in written.items():  # Not into the tree, which is being packed as a wheel.
            member = tarfile.TarInfo(f"libtorch/{name}")
            member.size, member.mtime = len(text.encode()), int(time.time())
            archive.addfile(member, io.BytesIO(text.encode()))
        for licence in tree.glob("*.dist-info/**/LICENSE"):
            archive.add(str(licence), "libtorch/LICENSE")


if __name__ == "__main__":
    given, folder = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as unpacked:
        wheels.unpack(given, Path(unpacked))
        pack(Path(unpacked), given, folder)
