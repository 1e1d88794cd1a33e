"""An artifact, the place where it is to run, and who supplies each library there."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from farm.audit.contents import Contents
from farm.audit.elf import Library
from farm.audit.knowledge import KNOWN
from farm.destination import Destination
from farm.model.board import BoardFacts
from farm.model.target import Target

TORCH_LIBRARY = re.compile(r"lib(torch|c10|shm|caffe2)\w*\.so")
OPENED_FOR_THE_GPU = "libcaffe2_nvrtc"  # So that torch loads where there is no driver.


@dataclass(frozen=True)
class Placement:
    artifact: Contents
    target: Target  # With a board's own versions and libraries, if there is a board.
    board: BoardFacts | None
    siblings: tuple[Contents, ...]
    exports: Mapping[str, Collection[str]]  # Of the board's libraries, by SONAME.

    @property
    def machine(self) -> str:
        return self.board.machine if self.board else "aarch64"

    @property
    def place(self) -> str:
        """What messages call the destination."""
        if self.board:
            return "the board"
        jetpack = f" on JetPack {self.target.jetpack}" if self.target.jetpack else ""
        return self.target.name + jetpack

    @property
    def rebuild(self) -> str:
        """The command that makes an artifact that fits."""
        name = self.artifact.name
        if self.artifact.kind == "program":
            return "`farm build` again, once its CMake files are corrected"
        if name in ("torch", "libtorch"):
            return f"`{self.target.build_command()}`"
        release = (self.artifact.version or "").partition("+")[0]
        package = name if name in KNOWN.companions else f"{name}=={release}"
        return f"`{self.target.build_command(package)}`"

    @cached_property
    def loadable(self) -> tuple[Library, ...]:
        """Neither foreign libraries, which have a finding of their own, nor those never opened."""
        unopened = {"libtorch_python"} if self.artifact.kind == "libtorch" else set()
        if self.board and not self.board.gpu:
            unopened.add(OPENED_FOR_THE_GPU)
        return tuple(
            library
            for library in self.artifact.libraries
            if library.machine == self.machine and stem(library.name) not in unopened
        )

    @cached_property
    def torch(self) -> Contents | None:
        """The torch wheel that it is installed beside, or a program's libtorch."""
        found = (each for each in self.dependencies if each.name in ("torch", "libtorch"))
        return next(found, None)

    @cached_property
    def dependencies(self) -> tuple[Contents, ...]:
        """The siblings that it can load from. A libtorch has to stand alone."""
        if self.artifact.kind == "libtorch":
            return ()
        if self.artifact.kind == "program":
            return tuple(each for each in self.siblings if each.kind == "libtorch")
        wheels = [each for each in self.siblings if each.kind == "wheel"]
        wheels = [wheel for wheel in wheels if wheel.name != self.artifact.name]
        torch = [wheel for wheel in wheels if wheel.name == "torch"]
        wanted = {canonicalize_name(each.name) for each in self._required([self.artifact, *torch])}
        return (*torch, *(wheel for wheel in wheels if wheel.name in wanted - {"torch"}))

    @cached_property
    def requirements(self) -> list[Requirement]:
        """What pip would install with it there."""
        return self._required([self.artifact, *self.dependencies])

    def shipped(self, soname: str) -> Library | None:
        """The library of that name in the artifact, or in a sibling that it depends on."""
        found = (contents.library(soname) for contents in (self.artifact, *self.dependencies))
        return next(filter(None, found), None)

    def is_installed_with_it(self, soname: str) -> bool:
        """Whether pip brings the library in a package that the audit has not seen."""
        if TORCH_LIBRARY.match(soname):
            return self.artifact.name not in ("torch", "libtorch") and not self.torch
        if not (supplier := KNOWN.suppliers.get(stem(soname))):
            return False
        seen = {wheel.name for wheel in self.dependencies}
        for requirement in self.requirements:
            name = canonicalize_name(requirement.name)
            if name not in seen and re.sub(r"-cu\d+$", "", name) == supplier.pypi:
                return True
            if name == "cuda-toolkit" and requirement.extras & {supplier.extra, "all"}:
                return True
        return False

    @cached_property
    def wanted_from_board(self) -> dict[str, list[Library]]:
        """Each SONAME that nothing else supplies, with the libraries that need it."""
        wanted: dict[str, list[Library]] = {}
        for library in self.loadable:
            for soname in library.needed:
                if not self.shipped(soname) and not self.is_installed_with_it(soname):
                    wanted.setdefault(soname, []).append(library)
        return wanted

    def takes_from_board(self, name: str) -> str | None:
        """The SONAME by which it takes a library such as "libcudart" from the board."""
        return next((soname for soname in self.wanted_from_board if stem(soname) == name), None)

    def _required(self, wheels: Iterable[Contents]) -> list[Requirement]:
        there = Destination(self.target.python, self.machine, self.target.glibc)
        return [need for wheel in wheels for need in wheel.requirements if there.applies(need)]


def as_probed(target: Target, board: BoardFacts) -> Target:
    """A board without the CUDA toolkit still has the driver of its JetPack."""
    openblas = re.match(r"OpenBLAS (\d+\.\d+\.\d+)", board.blas or "")
    found = {
        "glibc": board.glibc,
        "glibcxx": board.glibcxx,
        "cxxabi": board.cxxabi,
        "cuda": board.cuda,
        "cudnn": board.cudnn,
        "cuda_archs": (board.capability,) if board.capability else None,
        "libraries": board.libraries,
    }
    known = {name: value for name, value in found.items() if value}
    return target.model_copy(update={**known, "openblas": openblas[1] if openblas else None})


def stem(file_name: str) -> str:
    """libcudart for libcudart.so.12, and for the renamed copies that wheels bundle."""
    return re.split(r"[-.][0-9a-f]{8}\b|\.so", file_name)[0]


def is_plug_in(library: Library) -> bool:
    return any(fnmatchcase(library.name, pattern) for pattern in KNOWN.plug_ins)
