"""Builds a CMake project against libtorch, and packs what it installs for a release."""

import gzip
import os
import re
import shlex
import subprocess
import tarfile
from pathlib import Path
from typing import List

import extension
import libraries
from backend import read_project
from compiler import Compiler
from journal import Journal, StepFailed
from wheels import files, is_elf, relocatable_run_paths

LIBTORCH = "/layers/libtorch/opt/libtorch"
BUILD = Path("/build/tree")
STAGE = Path("/tmp/installed")
PREFIX = "/opt/release/programs"  # As in an image. On a board it is elsewhere.
TREE = STAGE / PREFIX[1:]
EPOCH = 315532800  # 1980, since tar warns of a date of zero.


def make(compiler: Compiler, out: Path) -> None:
    journal, project = compiler.journal, read_project()
    _install(compiler, project["cuda_architectures"])
    journal.tell("phase", f"packing {project['name']}")
    _require_only_the_prefix(project["name"])
    _make_links_relative()
    if compiler.package["env"].get("APT_PACKAGES"):
        folder = TREE / "lib" / f"{project['name']}.libs"
        libraries.carry(journal, TREE, folder, _binaries(), project["board_libraries"])
    _set_run_paths(journal)
    cache = (BUILD / "CMakeCache.txt").read_text(encoding="utf-8", errors="replace")
    version = re.search(r"(?m)^CMAKE_PROJECT_VERSION:\w+=([\d.]+)$", cache)
    _pack(out / f"{project['name']}-{version.group(1) if version else 0}-linux_aarch64.tar.gz")


def _install(compiler: Compiler, cuda_architectures: str) -> None:
    extension.stand_in_for_the_driver()  # The linker looks for all that libtorch needs.
    os.environ.setdefault("SOURCE_DATE_EPOCH", str(EPOCH))
    if cuda_architectures:  # Torch reads TORCH_CUDA_ARCH_LIST, and CMake itself reads this.
        os.environ.setdefault("CUDAARCHS", cuda_architectures)
    os.environ["CMAKE_PREFIX_PATH"] = f"{LIBTORCH}:{os.environ.get('CMAKE_PREFIX_PATH', '')}"
    os.environ["PKG_CONFIG_PATH"] = (
        f"{LIBTORCH}/lib/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"
    )
    configure = ["cmake", "-S.", f"-B{BUILD}", "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]
    configure += ["-DCMAKE_INSTALL_LIBDIR=lib", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
    compiler.require("configuring", [*configure, f"-DCMAKE_INSTALL_PREFIX={PREFIX}"])
    compiler.require("compiling", ["cmake", "--build", str(BUILD)])
    compiler.watcher.tell_cache_counts()
    compiler.require("installing", ["env", f"DESTDIR={STAGE}", "cmake", "--install", str(BUILD)])


def _require_only_the_prefix(name: str) -> None:
    installed = [path for path in sorted(STAGE.rglob("*")) if path.is_symlink() or path.is_file()]
    if not installed:
        raise StepFailed(f"{name} installs nothing; it needs a line such as install(TARGETS ...)")
    for path in installed:
        if TREE not in path.parents:
            place = path.relative_to(STAGE)
            raise StepFailed(f"{name} installs /{place}; every DESTINATION must be relative")


def _make_links_relative() -> None:
    for link in [path for path in TREE.rglob("*") if path.is_symlink()]:
        there = Path(PREFIX) / link.parent.relative_to(TREE)
        target = Path(os.path.normpath(str(there / os.readlink(str(link)))))
        if Path(PREFIX) not in (target, *target.parents):
            raise StepFailed(f"the link {link.relative_to(TREE)} leads out of what is installed")
        link.unlink()
        link.symlink_to(os.path.relpath(str(target), str(there)))


def _needed(binary: Path) -> List[str]:
    """patchelf fails on a static program and on an object file, and these need nothing."""
    command = ["patchelf", "--print-needed", str(binary)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False)
    return os.fsdecode(done.stdout).split()


def _binaries() -> List[Path]:
    return [
        path for path in files(TREE) if not path.is_symlink() and is_elf(path) and _needed(path)
    ]


def _set_run_paths(journal: Journal) -> None:
    """DT_RPATH, unlike DT_RUNPATH, wins over an LD_LIBRARY_PATH that names another libtorch."""
    installed = files(TREE)
    for binary in _binaries():
        needed = _needed(binary)
        own = [path.parent for path in installed if path.name in needed]
        own.sort(key=lambda folder: folder != binary.parent)
        folders = [TREE.parent / "libtorch/lib", *own, TREE / "lib"]
        entries = [f"$ORIGIN/{os.path.relpath(str(each), str(binary.parent))}" for each in folders]
        entries += relocatable_run_paths(binary)
        binary.chmod(0o755)
        run_path = ":".join(sorted(set(entries), key=entries.index))
        journal.require("patchelf", "--force-rpath", "--set-rpath", run_path, str(binary))


def _pack(archive: Path) -> None:
    """It holds no date, owner or umask of the builder's, so the same files give the same bytes."""
    packed = gzip.GzipFile(str(archive), "wb", 6, mtime=0)
    with packed, tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path in sorted(TREE.rglob("*")):
            member = tarfile.TarInfo(str(path.relative_to(TREE)))
            member.mtime, member.mode = EPOCH, 0o755 if path.lstat().st_mode & 0o100 else 0o644
            if path.is_symlink():
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(str(path))
                tar.addfile(member)
            elif path.is_dir():
                member.type = tarfile.DIRTYPE
                tar.addfile(member)
            else:
                member.size = path.stat().st_size
                with path.open("rb") as file:
                    tar.addfile(member, file)
