"""Says what a board is, using only Python 3.6's standard library and changing nothing.

`probe.py facts WORKDIR` answers with farm.model.board.BoardFacts.
`probe.py symbols SONAME...` answers with what each library that the loader finds exports.
"""

import json
import mmap
import os
import platform
import re
import shutil
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, Iterable, List, Optional

CAPABILITIES = {"210": "5.3", "186": "6.2", "194": "7.2", "234": "8.7", "264": "11.0"}
CAPABILITIES.update({"23x": "8.7", "26x": "11.0"})
ELF_MACHINES = {"aarch64": 183, "x86_64": 62}
MACHINE = platform.machine()
ROOT = Path("/")


def read(path: str, root: Path) -> str:
    try:
        return (root / path).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def output(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode("utf-8", "replace") if done.returncode == 0 else ""


def find(pattern: str, text: str) -> Optional[str]:
    """The groups of the first match, joined by dots."""
    match = re.search(pattern, text, re.MULTILINE)
    return ".".join(match.groups()) if match else None


def newest(versions: Iterable[str]) -> Optional[str]:
    return max(versions, key=lambda text: [int(part) for part in text.split(".")], default=None)


def compatible(root: Path) -> List[str]:
    return [entry for entry in read("proc/device-tree/compatible", root).split("\0") if entry]


def has_gpu(root: Path = ROOT) -> bool:
    is_tegra = any(entry.startswith("nvidia,tegra") for entry in compatible(root))
    signs = ("etc/nv_tegra_release", "proc/driver/nvidia/version", "dev/nvidiactl", "dev/dxg")
    return is_tegra or any((root / path).exists() for path in signs)


def l4t(root: Path) -> Optional[str]:
    release = find(r"R(\d+) \(release\), REVISION: ([\d.]+)", read("etc/nv_tegra_release", root))
    package = r"^Package: nvidia-l4t-core\n(?:.+\n)*?Version: ([\d.]+)"
    return release or find(package, read("var/lib/dpkg/status", root))


def capability(root: Path) -> Optional[str]:
    soc = find(r"^nvidia,tegra(\w+)$", "\n".join(compatible(root)))
    if soc in CAPABILITIES or not has_gpu(root):
        return CAPABILITIES.get(soc or "")
    query = output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    return find(r"^(\d+\.\d+)", query)


def power_mode(root: Path) -> Optional[str]:
    """From nvpmodel's files, because the command needs root on some releases."""
    modes = read("etc/nvpmodel.conf", root)
    number = find(r"pmode:0*(\d+)", read("var/lib/nvpmodel/status", root))
    number = number or find(r"^\s*<\s*PM_CONFIG\s+DEFAULT=(\d+)", modes)
    return number and find(r"^\s*<\s*POWER_MODEL\s+ID=" + number + r"\s+NAME=(\w+)", modes)


def jetson_facts(root: Path) -> Dict[str, Any]:
    return {
        "model": read("proc/device-tree/model", root).strip("\0\n ") or None,
        "compatible": compatible(root),
        "l4t": l4t(root),
        "gpu": has_gpu(root),
        "capability": capability(root),
        "power_mode": power_mode(root),
    }


def is_loadable(path: Path) -> bool:
    """Not a library of another architecture, nor one of the NVIDIA runtime's empty stand-ins."""
    try:
        with path.open("rb") as file:
            header = file.read(20)
    except OSError:
        return False
    return header[:5] == b"\x7fELF\x02" and header[18:19] == bytes([ELF_MACHINES.get(MACHINE, 0)])


def libraries() -> Dict[str, Path]:
    """The file behind each SONAME, searched in the loader's order."""

    def listed(folders: Iterable[str]) -> List[Path]:
        return [path for name in folders if name for path in sorted(Path(name).glob("*.so*"))]

    cached = re.findall(r" => (/.+)", output("/sbin/ldconfig", "-p"))
    triplet = MACHINE + "-linux-gnu"
    defaults = [
        "/lib/" + triplet,
        "/usr/lib/" + triplet,
        "/lib64",
        "/usr/lib64",
        "/lib",
        "/usr/lib",
    ]
    chosen = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    found: Dict[str, Path] = {}
    for path in listed(chosen) + [Path(name) for name in cached] + listed(defaults):
        if path.name not in found and is_loadable(path):
            found[path.name] = path
    return found


def strings(path: Optional[Path], pattern: bytes) -> List[str]:
    if path is None:
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return [match.decode() for match in re.findall(pattern, data)]


def file_version(found: Dict[str, Path], name: str) -> Optional[str]:
    """ "11.4" when libcudart.so.11.0 leads to libcudart.so.11.4.298."""
    files = (path.resolve().name for soname, path in found.items() if soname.startswith(name))
    return newest(filter(None, (find(r"\.so\.(\d+\.\d+)", file) for file in files)))


def blas(found: Dict[str, Path]) -> Optional[str]:
    path = found.get("libopenblas.so.0") or found.get("libblas.so.3")
    if path is None:
        return None
    name = path.resolve().name
    version = find(r"openblas.*-r(\d+\.\d+\.\d+)", name)
    version = version or newest(strings(path, rb"OpenBLAS (\d+\.\d+\.\d+)"))
    return "OpenBLAS " + version if version else name


def pythons() -> Dict[str, str]:
    found = {"{}.{}".format(*sys.version_info): sys.executable}
    for folder in [*os.get_exec_path(), "/usr/local/bin", "/usr/bin"]:
        for path in sorted(Path(folder).absolute().glob("python3.*")):
            version = find(r"^python(3\.\d+)$", path.name)
            # A script of that name is a shim, such as pyenv's, which may lead nowhere.
            if version and version not in found and is_loadable(path):
                found[version] = str(path)
    return found


def compiler() -> Optional[str]:
    for name in ("g++", "clang++", "c++"):
        version = find(r" (\d+\.\d+\.\d+)(?:\s|-\w+$)", output(name, "--version").split("\n\n")[0])
        if version:
            return name + " " + version
    return None


def free_bytes(workdir: str) -> int:
    folder = Path(os.path.expanduser(workdir)).absolute()  # noqa: PTH111
    for path in [folder, *folder.parents]:
        with suppress(OSError):
            return shutil.disk_usage(str(path)).free
    return 0


def kind_of_board(found: Optional[Dict[str, Path]] = None) -> Dict[str, Any]:
    """The facts that decide which environment fits it."""
    return dict(
        jetson_facts(ROOT),
        machine=MACHINE,
        cuda=file_version(found or libraries(), "libcudart.so") if found or has_gpu() else None,
        system_python="{}.{}".format(*sys.version_info),
        pythons=pythons(),
        glibc=find(r"(\d+\.\d+)", os.confstr("CS_GNU_LIBC_VERSION") or ""),
    )


def facts(workdir: str) -> Dict[str, Any]:
    found = libraries()
    versions = strings(found.get("libstdc++.so.6"), rb"\0((?:GLIBCXX|CXXABI)_[\d.]+)(?=\0)")
    return dict(
        kind_of_board(found),
        hostname=platform.node(),
        system=find(r'^PRETTY_NAME="?([^"\n]+)', read("etc/os-release", ROOT)),
        kernel=platform.release(),
        cudnn=file_version(found, "libcudnn.so"),
        glibcxx=newest(name[8:] for name in versions if name.startswith("GLIBCXX_")),
        cxxabi=newest(name[7:] for name in versions if name.startswith("CXXABI_")),
        blas=blas(found),
        compiler=compiler(),
        cores=len(os.sched_getaffinity(0)),
        memory_bytes=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        disk_free_bytes=free_bytes(workdir),
        libraries=sorted(found),
    )


def exported_symbols(path: Path) -> List[str]:
    """`name` or `name@version` for all that a 64-bit ELF file defines. Boards lack binutils."""
    dynsym, verdef, versym = 11, 0x6FFFFFFD, 0x6FFFFFFF
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        table, count = struct.unpack_from("<Q12xH", data, 40)
        headers = [struct.unpack_from("<4xI16xQQI", data, table + 64 * n) for n in range(count)]
        sections = {kind: (offset, size, link) for kind, offset, size, link in headers}
        if dynsym not in sections:
            return []
        start, size, link = sections[dynsym]

        def text(offset: int) -> str:
            offset += headers[link][1]
            return data[offset : data.find(b"\0", offset)].decode("utf-8", "replace")

        versions = {}
        position = sections[verdef][0] if verdef in sections else 0
        while position:
            number, names, step = struct.unpack_from("<4xH6xII", data, position)
            if number > 1:  # The first only names the file.
                versions[number] = "@" + text(struct.unpack_from("<I", data, position + names)[0])
            position = position + step if step else 0

        exported = []
        symbols = struct.iter_unpack("<IBxH16x", data[start : start + size])
        for index, (name, info, section) in enumerate(symbols):
            if section and info >> 4:  # Defined here, and not local.
                at = sections[versym][0] + 2 * index if versions else 0
                number = struct.unpack_from("<H", data, at)[0] & 0x7FFF
                exported.append(text(name) + versions.get(number, ""))
        return exported


def symbols(sonames: List[str]) -> Dict[str, Any]:
    found = libraries()
    return {"symbols": {name: exported_symbols(found[name]) for name in sonames if name in found}}


if __name__ == "__main__":
    found = facts(sys.argv[2]) if sys.argv[1] == "facts" else symbols(sys.argv[2:])
    print("\n@farm " + json.dumps(found))
