"""Real CUDA toolkits and cuDNN from Debian and PyPI, laid out as NVIDIA's Jetson packages are."""

import re
import shutil
import zipfile
from pathlib import PurePath

from elftools.elf.elffile import ELFFile

from tests.rehearsals.debian import unpacked
from tests.release.tools import run
from tests.support.published import published_wheel

LIBRARIES = "usr/lib/aarch64-linux-gnu"
MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}

# By the Debian release whose toolkit they belong to: CUDA 11.2, 11.8 and 12.4.
CUDA_11 = "libcudart11.0 libcublas11 libcublaslt11 libcufft10 libcusparse11 libnvrtc11.2"
EVERY_CUDA = "libcurand10 libcusolver11 libnvtoolsext1"
DEBIAN_LIBRARIES = {
    "bullseye": f"{EVERY_CUDA} {CUDA_11} libcupti11.2",
    "bookworm": f"{EVERY_CUDA} {CUDA_11} libcupti11.8 libnvrtc-builtins11.8",
    "trixie": f"{EVERY_CUDA} libcudart12 libcublas12 libcublaslt12 libcufft11 libcusparse12 "
    "libnvrtc12 libnvrtc-builtins12.4 libcupti12 libnvjitlink12",
}
DEBIAN_HEADERS = "libcupti-dev libnvidia-ml-dev libcub-dev libthrust-dev"
NVCC_PROFILE = """\
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
"""

# For CUDA 13, the wheel that holds each apt package. A bare name has the toolkit's own version.
WHEELS = {
    "cuda-nvcc": "nvidia-cuda-nvcc",
    "libnvvm": "nvidia-nvvm",
    "cuda-crt": "nvidia-cuda-crt",
    "libnvptxcompiler": "nvidia-nvptxcompiler",
    "cuda-cccl": "nvidia-cuda-cccl",
    "cuda-cudart": "nvidia-cuda-runtime",
    "cuda-culibos-dev": "nvidia-cuda-culibos",
    "cuda-cupti": "nvidia-cuda-cupti",
    "cuda-nvml-dev": "nvidia-nvml-dev",
    "cuda-nvrtc": "nvidia-cuda-nvrtc",
    "cuda-nvtx": "nvidia-nvtx",
    "cuda-profiler-api": "nvidia-cuda-profiler-api",
    "libnvjitlink": "nvidia-nvjitlink",
    "libcublas": "nvidia-cublas==13.0.0.19",
    "libcufft": "nvidia-cufft==12.0.0.15",
    "libcurand": "nvidia-curand==10.4.0.35",
    "libcusolver": "nvidia-cusolver==12.0.3.29",
    "libcusparse": "nvidia-cusparse==12.6.2.49",
}
# By the board's cuDNN. PyPI has nothing before 8.5, and no arm64 library before 9.
CUDNN_WHEELS = {
    **dict.fromkeys(("8.0", "8.2", "8.4"), "nvidia-cudnn-cu11==8.5.0.96"),
    "8.6": "nvidia-cudnn-cu11==8.6.0.163",
    "8.9": "nvidia-cudnn-cu12==8.9.4.25",
    "9.3": "nvidia-cudnn-cu12==9.3.0.75",
    "9.12": "nvidia-cudnn-cu13==9.12.0.46",
    "9.20": "nvidia-cudnn-cu13==9.20.0.48",
}
# It runs when the package is installed, since the image has a compiler for arm64.
LINK_EMPTY_CUDNN = f"""#!/bin/sh -e
cd /{LIBRARIES}
gcc -shared -nostdlib -Wl,-soname,libcudnn.so.8,--default-symver cudnn.s -o libcudnn.so.8
"""


def development_files(suite):
    """Headers, and the libraries that only linking needs, without the large static ones."""
    large = ("*blas*", "*fft*", "*rand", "*solver", "*sparse", "npp*", "nvjpeg", "nvrtc*", "nvJit*")
    left_out = [f"--exclude=lib{name}_static*.a" for name in large]
    return unpacked(suite, "arm64", "nvidia-cuda-dev", *left_out)


def driver_stub():
    return development_files("trixie") / LIBRARIES / "stubs/libcuda.so"


class Toolkit:
    """Each method writes the files of one apt package under `root`."""

    def __init__(self, version):
        self.version = version
        self.home = PurePath(f"usr/local/cuda-{version}")
        self.target = "targets/sbsa-linux" if version >= "13" else "targets/aarch64-linux"
        self.lib = self.home / self.target / "lib"

    def libraries_from_debian(self, suite, root):
        for package in DEBIAN_LIBRARIES[suite].split():
            _merge(unpacked(suite, "arm64", package) / LIBRARIES, root / self.lib)
        self._tell_the_loader(root)

    def compiler_from_debian(self, suite, architecture, root):
        """The x86 side gets programs only."""
        debian = unpacked(suite, architecture, "nvidia-cuda-toolkit") / "usr"
        private, home = debian / "lib/nvidia-cuda-toolkit", root / self.home
        _merge(private / "bin/crt", home / "bin/crt")
        _merge(private / "libdevice", home / "nvvm/libdevice")
        (home / "nvvm/bin").mkdir()
        shutil.copy(private / "bin/cicc", home / "nvvm/bin")
        shutil.copy(private / "bin/nvcc", home / "bin")
        for program in ("cudafe++", "cuobjdump", "fatbinary", "nvlink", "ptxas"):
            shutil.copy(debian / "bin" / program, home / "bin")
        (home / "bin/nvcc.profile").write_text(NVCC_PROFILE)
        self._link_usual_names(root)
        if architecture == "arm64":
            names = DEBIAN_HEADERS.split() + ["libcu++-dev"] * (suite == "trixie")
            for files in [development_files(suite), *(unpacked(suite, "arm64", n) for n in names)]:
                _merge(files / "usr/include", home / self.target / "include")
                if (files / LIBRARIES).exists():
                    _merge(files / LIBRARIES, root / self.lib)

    def package_from_pypi(self, package, architecture, root):
        """The x86 side gets programs only."""
        name, home = package.rsplit("-", 2)[0], root / self.home
        (root / self.lib).mkdir(parents=True)
        if wheel := WHEELS.get(name):
            requirement = wheel if "==" in wheel else f"{wheel}=={self.version}.*"
            for member, content in _files_of(requirement, MACHINES[architecture]):
                place = member.removeprefix("nvidia/cu13/")
                if place.startswith(("include/", "lib/")) and architecture == "arm64":
                    _write(home / self.target / place, content)
                elif place.startswith(("bin/", "nvvm/")):
                    _write(home / place, content)
        _link_for_the_linker(root / self.lib)
        if name == "cuda-nvcc":
            self._link_usual_names(root)
        elif name == "cuda-driver-dev":  # No wheel has the driver's stub.
            _write(root / self.lib / "stubs/libcuda.so", driver_stub().read_bytes())
        elif name == "cuda-cudart":
            self._tell_the_loader(root)

    def _link_usual_names(self, root):
        (root / self.home).with_name("cuda").symlink_to(self.home.name)
        (root / self.home / "include").symlink_to(f"{self.target}/include")
        (root / self.home / "lib64").symlink_to(f"{self.target}/lib")

    def _tell_the_loader(self, root):
        _write(root / "etc/ld.so.conf.d/cuda.conf", f"/{self.lib}\n".encode())
        _write(root / "DEBIAN/postinst", b"#!/bin/sh\nldconfig\n")


def cudnn(version, root):
    """Before 9, the library has the real SONAME and exported names, and no code behind them."""
    is_real = not version.startswith("8.")
    for member, content in _files_of(CUDNN_WHEELS[version], "aarch64" if is_real else "x86_64"):
        name = PurePath(member).name
        if name.endswith(".h"):
            _write(root / "usr/include" / name, content)
        elif ".so." in name and (is_real or name == "libcudnn.so.8"):
            _write(root / LIBRARIES / name, content)
    _link_for_the_linker(root / LIBRARIES)
    if not is_real:
        x86 = root / LIBRARIES / "libcudnn.so.8"
        with x86.open("rb") as file:
            symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
            names = {each.name for each in symbols if each.name.startswith("cudnn")}
        x86.unlink()
        functions = (f".globl {name}\n.type {name}, %function\n{name}: brk 0\n" for name in names)
        (root / LIBRARIES / "cudnn.s").write_text("".join(sorted(functions)))
        _write(root / "DEBIAN/postinst", LINK_EMPTY_CUDNN.encode())


def _files_of(requirement, machine):
    with zipfile.ZipFile(published_wheel(requirement, "3.12", machine)) as wheel:
        yield from ((name, wheel.read(name)) for name in wheel.namelist() if name[-1] != "/")


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)


def _merge(source, destination):
    destination.mkdir(parents=True, exist_ok=True)
    run("cp", "--archive", "--remove-destination", f"{source}/.", destination)


def _link_for_the_linker(folder):
    """Wheels hold libraries under their SONAMEs alone."""
    for library in sorted(folder.glob("*.so.*")):
        plain = library.with_name(re.sub(r"\.so\..*", ".so", library.name))
        if not plain.exists():
            plain.symlink_to(library.name)
