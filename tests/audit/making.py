"""Small artifacts, made with the real compiler and linker."""

import io
import struct
import subprocess
import tarfile
import tempfile
import zipfile
from functools import cache
from pathlib import Path

MACHINES = {"aarch64": 183, "x86_64": 62}
IMAGE_FLAGS = {"": 0, "a": 1 << 20, "f": 1 << 21}


def image(name, payload=b"\0" * 8, flags=0, header_size=64):
    """One entry of a fatbin, named as in sm_90a or compute_72."""
    kind, _, arch = name.partition("_")
    suffix = arch.lstrip("0123456789")
    header = struct.pack(
        "<HHIQ12xI8xQ",
        {"compute": 1, "sm": 2, "lto": 8}[kind],
        0x101,
        header_size,
        len(payload),
        int(arch.removesuffix(suffix)),
        flags | IMAGE_FLAGS[suffix],
    )
    return header.ljust(header_size, b"\0") + payload


def fatbin(*images):
    body = b"".join(image(each) if isinstance(each, str) else each for each in images)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def library(
    *, needs=(), defines=(), gpu=b"", run_path="", compilers=(), text="", machine="aarch64"
):
    """A shared library. `needs` holds SONAME, SONAME:symbol or SONAME:symbol@VERSION.

    The host's tools link it, and then its header is given the machine asked for.
    """
    linked = _link(tuple(needs), tuple(defines), gpu, run_path, tuple(compilers), text)
    return linked[:18] + struct.pack("<H", MACHINES[machine]) + linked[20:]


@cache
def _link(needs, defines, gpu, run_path, compilers, text):
    providers = {}
    for need in needs:
        soname, _, symbol = need.partition(":")
        providers.setdefault(soname, []).extend([symbol] if symbol else [])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for soname, symbols in providers.items():
            _provider(folder, soname, symbols)
        (folder / "gpu").write_bytes(gpu)
        used = [symbol.partition("@")[0] for each in providers.values() for symbol in each]
        lines = [".data", *map(_definition, defines), *(f".quad {symbol}" for symbol in used)]
        lines += [f'.ident "{compiler}"' for compiler in compilers]
        lines += [".section .rodata", f'.asciz "{text}"']
        lines += ['.section .nv_fatbin,"a"', '.incbin "gpu"'] if gpu else []
        _ld(folder, "out", lines, *providers, *([f"-rpath={run_path}"] if run_path else []))
        return (folder / "out").read_bytes()


def _provider(folder, soname, symbols):
    pairs = [symbol.partition("@")[::2] for symbol in symbols]
    script = "".join(f"{version} {{ {name}; }};" for name, version in pairs if version)
    (folder / "versions").write_text(script or "{ global: *; };")
    lines = [".data", *(_definition(name) for name, _ in pairs)]
    _ld(folder, soname, lines, f"-soname={soname}", "--version-script=versions")


def _definition(name):
    return f".globl {name}\n.type {name}, %object\n.size {name}, 8\n{name}: .quad 0"


def _ld(folder, output, lines, *arguments):
    source = "\n".join([*lines, ""])
    subprocess.run(["as", "-o", "code.o"], input=source, text=True, cwd=folder, check=True)
    subprocess.run(["ld", "-shared", "-o", output, "code.o", *arguments], cwd=folder, check=True)


def wheel(folder, files, name="torch", version="2.1.0", tag="cp38-cp38-linux_aarch64", metadata=()):
    path = folder / f"{name}-{version}-{tag}.whl"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in files.items():
            archive.writestr(member, data)
        archive.writestr(f"{info}/METADATA", "\n".join(lines) + "\n")
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
    return path


def torch_files(cuda="11.4", code=("sm_72", "sm_87"), runtime="libcudart.so.11.0", **cpu_library):
    """A torch that suits JetPack 5, unless told otherwise."""
    files = {
        "torch/version.py": f"__version__ = '2.1.0'\ncuda = {cuda!r}\n",
        "torch/lib/libtorch_cpu.so": library(**cpu_library),
    }
    if cuda:
        needs = ["libtorch_cpu.so", runtime]
        files["torch/lib/libtorch_cuda.so"] = library(needs=needs, gpu=fatbin(*code))
    return files


def tar(path, files, links=(), mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
        for name, target in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return path
