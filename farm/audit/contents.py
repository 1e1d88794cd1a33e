"""Reads everything that the rules need from an artifact, in one pass."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, parse_tag
from packaging.utils import InvalidWheelFilename

from farm.audit.archive import GET_AGAIN, File, Link, members
from farm.audit.elf import CorruptLibraryError, Library, read_library
from farm.audit.fatbin import Image
from farm.errors import InputError, LabError
from farm.model.finding import printable
from farm.wheel_files import parse_metadata, parse_name, project_and_version

_LIBRARY = re.compile(r"(?:^|/)(?!\._)[^/]+\.so(?:\.\d+)*$")  # macOS adds the ._ files.
_TEXT = re.compile(
    r"""^[^/]+\.dist-info/(?:METADATA|WHEEL)$ | ^torch\w*/version\.py$
    | (?:^|/)(?: build-version | caffe2/core/macros\.h | vec256_float_neon\.h
               | cmake/\w+/\w+(?:Config|ConfigVersion|Targets(?:-\w+)?)\.cmake )$""",
    re.VERBOSE,
)
_LINKER_SCRIPT = re.compile(rb"\s*(?:/\*|INPUT|GROUP)")
_COMPUTERS = ("aarch64", "x86_64")
_MAX_LINK_HOPS = 40  # As in Linux.


@dataclass(frozen=True)
class Contents:
    """What a wheel, a libtorch or a program is. Read it once to audit it for many boards."""

    path: Path
    kind: Literal["wheel", "libtorch", "program"]
    name: str
    version: str | None  # Only a libtorch can be without one.
    libraries: tuple[Library, ...] = field(repr=False)
    links: Mapping[str, str] = field(repr=False)  # File name to file name.
    texts: Mapping[str, str] = field(repr=False)  # Metadata, CMake files and a few headers.
    tags: frozenset[Tag] = frozenset()
    requires_python: SpecifierSet = field(default_factory=SpecifierSet)
    requirements: tuple[Requirement, ...] = ()

    @property
    def python(self) -> str | None:
        """The one Python that its tags admit, such as "3.8"."""
        found = {match[1] for tag in self.tags if (match := re.match(r"cp3(\d+)", tag.abi))}
        return f"3.{found.pop()}" if len(found) == 1 else None

    @property
    def file_name(self) -> str:
        """One that pip takes, even if the wheel was saved under another."""
        if self.kind != "wheel" or file_name_tags(self.path):
            return self.path.name
        parts = zip(*(str(tag).split("-") for tag in self.tags), strict=True)
        tags = "-".join(".".join(sorted(set(part))) for part in parts) or "TAG"
        return f"{self.name.replace('-', '_')}-{self.version}-{tags}.whl"

    @property
    def machine(self) -> str | None:
        return self.libraries[0].machine if self.libraries else None

    @property
    def cuda(self) -> str | None:
        """The CUDA it was built with: "11.4", or "11" if only a SONAME tells."""
        label = self.search("/version.py", r"__version__ = .*\+cu(\d{3})\b")
        return (
            self.search("torch/version.py", r"(?m)^cuda\b.*= *['\"](\d+\.\d+)")
            or self.search("macros.h", r'"CUDA_VERSION", "(\d+\.\d+)')
            or (label and f"{label[:2]}.{label[2]}")
            or self._search_needed(r"libcudart\b.*\.so\.((?:9|10)\.\d|\d+)")
        )

    @property
    def cudnn(self) -> str | None:
        in_header = self.search("macros.h", r'"CUDNN_VERSION", "(\d+\.\d+)')
        return in_header or self._search_needed(r"libcudnn\b.*\.so\.(\d+)")

    @property
    def images(self) -> tuple[Image, ...]:
        fatbins = (fatbin for library in self.libraries for fatbin in library.fatbins)
        return tuple(sorted(frozenset().union(*fatbins)))

    @property
    def cuda_archs(self) -> tuple[str, ...]:
        """The GPUs that it holds machine code for, such as ("7.2", "8.7")."""
        archs = sorted({image.arch for image in self.images if image.kind == "sm"})
        return tuple(f"{arch // 10}.{arch % 10}" for arch in archs)

    @property
    def numpy(self) -> int | None:
        return min((library.numpy for library in self.libraries if library.numpy), default=None)

    def library(self, name: str) -> Library | None:
        """The library that a file name leads to, through any links."""
        for _ in range(_MAX_LINK_HOPS):
            name = self.links.get(name, name)
        return next((library for library in self.libraries if library.name == name), None)

    def search(self, suffix: str, pattern: str) -> str | None:
        return _search(self.texts, suffix, pattern)

    def _search_needed(self, pattern: str) -> str | None:
        sonames = (soname for library in self.libraries for soname in library.needed)
        return next((match[1] for soname in sonames if (match := re.match(pattern, soname))), None)


def read(path: Path) -> Contents:
    """Read a wheel, a libtorch archive or an unpacked libtorch. A bad file is an InputError."""
    libraries: list[Library] = []
    links, texts = {}, {}
    for member in members(path):
        if isinstance(member, Link):
            if (name := Path(member.path).name) != Path(member.target).name:
                links[name] = Path(member.target).name
        elif _LIBRARY.search(member.path):
            libraries += _libraries(path, member)
        elif _TEXT.search(member.path):
            texts[member.path] = b"".join(islice(member.chunks, 4)).decode(errors="replace")
    # Largest first, so that findings lead with the library that matters most.
    libraries.sort(key=lambda library: (-len(library.exports), library.path))
    if not path.is_dir() and any(name.endswith(".dist-info/METADATA") for name in texts):
        return _wheel(path, tuple(libraries), links, texts)
    if not any(re.match(r"libtorch(_cpu|_cuda)?\.so", library.name) for library in libraries):
        raise InputError(
            "not-an-artifact",
            f"{path.name or path} holds neither a wheel's metadata nor libtorch.so.",
            "Name a wheel, or an archive or folder of libtorch for Linux.",
        )
    version = _search(texts, "build-version", r"^(\d[\w.+]*)") or _search(
        texts, "TorchConfigVersion.cmake", r'PACKAGE_VERSION "(\d[\w.+]*)"'
    )
    return Contents(path, "libtorch", "libtorch", version, tuple(libraries), links, texts)


def read_program(path: Path) -> Contents:
    """Read a program's archive. Its executables count among its libraries."""
    libraries: list[Library] = []
    links = {}
    for member in members(path):
        if isinstance(member, Link):
            if (name := Path(member.path).name) != Path(member.target).name:
                links[name] = Path(member.target).name
        elif (head := next(member.chunks, b"")).startswith(b"\x7fELF"):
            whole = File(member.path, chain([head], member.chunks))
            is_run = member.path.startswith("bin/") or _LIBRARY.search(member.path)
            # Elsewhere, a file for a processor of another kind is data, such as firmware.
            found = _libraries(path, whole, may_be_static=True)
            libraries += (each for each in found if is_run or each.machine in _COMPUTERS)
    name, version = project_and_version(path)
    return Contents(path, "program", name, version, tuple(libraries), links, {})


def file_name_tags(path: Path) -> frozenset[Tag]:
    """The tags that pip goes by; none if pip would refuse the name."""
    try:
        return parse_name(path.name).tags
    except InvalidWheelFilename:
        return frozenset()


def _wheel(
    path: Path, libraries: tuple[Library, ...], links: dict[str, str], texts: dict[str, str]
) -> Contents:
    recorded = re.findall(r"(?m)^Tag: *(\S+)", _search(texts, "/WHEEL", r"(?s)(.*)") or "")
    try:
        metadata = parse_metadata(_search(texts, ".dist-info/METADATA", r"(?s)(.*)") or "")
        return Contents(
            path=path,
            kind="wheel",
            name=metadata.project,
            version=str(metadata.version),
            libraries=libraries,
            links=links,
            texts=texts,
            tags=file_name_tags(path) or frozenset().union(*map(parse_tag, recorded)),
            requires_python=metadata.requires_python,
            requirements=metadata.requirements,
        )
    except ValueError as error:
        reason = printable(str(error).partition("\n")[0])
        message = f"{path.name} has metadata that pip would refuse: {reason}."
        raise InputError("bad-metadata", message, "Build the wheel again.") from error


def _libraries(artifact: Path, member: File, may_be_static: bool = False) -> Iterator[Library]:
    """The member as a library, unless it is a linker script with a library's name."""
    head = next(member.chunks, b"")
    if _LINKER_SCRIPT.match(head):
        return
    try:
        if artifact.is_dir():
            with (artifact / member.path).open("rb") as file:
                yield read_library(member.path, file)
        else:
            yield _read_spooled(member.path, head, member.chunks, may_be_static)
    except CorruptLibraryError as error:
        reason = str(error) if head else "it is empty"
        message = f"{member.path} in {artifact.name} is not a sound ELF library: {reason}."
        raise InputError("corrupt-library", printable(message), GET_AGAIN) from error


def _read_spooled(path: str, head: bytes, rest: Iterable[bytes], may_be_static: bool) -> Library:
    """ELF is read by seeking, which a compressed stream cannot do. /tmp is often memory."""
    folder = os.environ.get("TMPDIR") or "/var/tmp"
    try:
        with tempfile.TemporaryFile(dir=folder) as spool:
            spool.write(head)
            spool.writelines(rest)
            return read_library(path, spool, may_be_static)
    except OSError as error:
        raise LabError(
            "no-scratch-space",
            printable(f"Could not unpack {path} in {folder}: {error.strerror}."),
            "Set TMPDIR to a folder with room for the artifact's largest library.",
        ) from error


def _search(texts: Mapping[str, str], suffix: str, pattern: str) -> str | None:
    matches = (re.search(pattern, text) for name, text in texts.items() if name.endswith(suffix))
    return next((match[1] for match in matches if match), None)
