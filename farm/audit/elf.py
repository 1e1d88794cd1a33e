"""What a shared library or an executable needs, offers and holds."""

import io
import re
import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from elftools.elf.elffile import ELFFile

from farm.audit.fatbin import Fatbin, read_fatbins
from farm.files import CHUNK_BYTES

MAX_TABLE_BYTES = 128 << 20

_MACHINES = {"EM_AARCH64": "aarch64", "EM_X86_64": "x86_64", "EM_ARM": "armv7l", "EM_386": "i686"}
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# pyelftools takes seconds over libtorch's symbols, so that one table is unpacked here.
_SYMBOL = struct.Struct("<IBxH16x")  # Name, binding and type, section.
_LOCAL, _GLOBAL = 0, 1
# The module that NumPy's import_array() names, and that moved in NumPy 2.
_NUMPY_MODULES = {2: b"numpy._core._multiarray_umath\0", 1: b"numpy.core._multiarray_umath\0"}


class CorruptLibraryError(ValueError):
    """The file is named like a shared library, and the loader would not take it."""


class Version(NamedTuple):
    """A symbol version, such as GLIBC_2.28 of libc.so.6."""

    soname: str
    name: str

    @property
    def number(self) -> str:
        return self.name.rpartition("_")[2]


@dataclass(frozen=True)
class Library:
    path: str
    machine: str
    needed: tuple[str, ...] = ()
    run_paths: tuple[str, ...] = ()
    versions: tuple[Version, ...] = ()
    imports: Mapping[str, Version | None] = field(default_factory=dict, repr=False)
    exports: frozenset[str] = field(default=frozenset(), repr=False)
    fatbins: Counter[Fatbin] = field(default_factory=Counter)
    compilers: tuple[str, ...] = ()
    numpy: int | None = None  # The major version of the NumPy whose headers it was built with.

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def read_library(path: str, file: IO[bytes], may_be_static: bool = False) -> Library:
    file.seek(0)
    if file.read(4) in _MACH_O:
        return Library(path, "macOS")
    try:
        return _read(path, ELFFile(file), may_be_static)
    except Exception as error:  # Damage makes pyelftools raise nearly any kind.
        raise CorruptLibraryError(str(error) or "its tables are damaged") from error


def _read(path: str, elf: ELFFile, may_be_static: bool) -> Library:
    machine = _MACHINES.get(elf["e_machine"], str(elf["e_machine"]).removeprefix("EM_").lower())
    if machine not in ("aarch64", "x86_64"):
        return Library(path, machine)
    sections = _sections(elf)
    if ".dynamic" not in sections or ".dynsym" not in sections:
        if may_be_static:
            return Library(path, machine)
        raise ValueError("it has no dynamic section")
    strings = _data(sections[".dynstr"])
    tags = [
        (tag["d_tag"], _string(strings, tag["d_val"]))
        for tag in sections[".dynamic"].iter_tags()
        if tag["d_tag"] in ("DT_NEEDED", "DT_RPATH", "DT_RUNPATH")
    ]
    versions = dict(_needed_versions(sections.get(".gnu.version_r")))
    imports, exports = _symbols(sections, strings, versions)
    comment = _data(sections.get(".comment")).decode(errors="replace")
    return Library(
        path=path,
        machine=machine,
        needed=tuple(value for tag, value in tags if tag == "DT_NEEDED"),
        run_paths=tuple(
            entry
            for tag, value in tags
            if tag != "DT_NEEDED"
            for entry in value.split(":")
            if entry
        ),
        versions=tuple(versions.values()),
        imports=imports,
        exports=exports,
        fatbins=_fatbins(sections.get(".nv_fatbin")),
        compilers=tuple(re.findall(r"[^\0]+", comment)),
        numpy=_numpy(sections.get(".rodata")) if "PyImport_ImportModule" in imports else None,
    )


def _sections(elf: ELFFile) -> dict[str, Any]:
    """Sections by name. Hash tables are left out, since pyelftools would parse them whole."""
    sections = {}
    size = elf.stream.seek(0, io.SEEK_END)
    if elf["e_shoff"] + elf.num_sections() * elf.structs.Elf_Shdr.sizeof() > size:
        raise ValueError("it is cut short")
    for number in range(elf.num_sections()):
        elf.stream.seek(elf["e_shoff"] + number * elf["e_shentsize"])
        header = elf.structs.Elf_Shdr.parse_stream(elf.stream)
        if header.sh_type in ("SHT_NULL", "SHT_NOBITS", "SHT_HASH", "SHT_GNU_HASH"):
            continue
        if header.sh_offset + header.sh_size > size:
            raise ValueError(f"section {number} ends past the end of the file")
        section = elf.get_section(number)
        sections[section.name] = section
    return sections


def _data(section: Any) -> bytes:
    if section is None:
        return b""
    if section.data_size > MAX_TABLE_BYTES:
        raise ValueError(f"{section.name} is larger than {MAX_TABLE_BYTES >> 20} MiB")
    return bytes(section.data())


def _string(strings: bytes, start: int) -> str:
    return strings[start : strings.index(b"\0", start)].decode(errors="replace")


def _needed_versions(section: Any) -> Iterator[tuple[int, Version]]:
    if section is None:
        return
    # A damaged count would have pyelftools go round the last record for hours.
    room = section["sh_size"] // 16
    for library, versions in section.iter_versions():
        if (room := room - 1 - library["vn_cnt"]) < 0:
            raise ValueError("its table of symbol versions overflows")
        for version in versions:
            yield version["vna_other"], Version(library.name, version.name)


def _symbols(
    sections: Mapping[str, Any], strings: bytes, versions: Mapping[int, Version]
) -> tuple[dict[str, Version | None], frozenset[str]]:
    """The symbols that must be found elsewhere, weak ones aside, and those that it defines."""
    version_of = memoryview(_data(sections.get(".gnu.version"))).cast("H")
    imports, exports = {}, []
    for number, (name, info, section) in enumerate(_SYMBOL.iter_unpack(_data(sections[".dynsym"]))):
        if section and info >> 4 != _LOCAL:
            exports.append(_string(strings, name))
        elif info >> 4 == _GLOBAL:
            imports[_string(strings, name)] = versions.get(version_of[number] if versions else 0)
    return imports, frozenset(exports)


def _fatbins(section: Any) -> Counter[Fatbin]:
    if section is None:
        return Counter()
    start = section["sh_offset"]
    return read_fatbins(section.stream, start, start + section["sh_size"])


def _numpy(constants: Any) -> int | None:
    if constants is None:
        return None
    found = set()
    for offset in range(0, constants["sh_size"], CHUNK_BYTES):
        constants.stream.seek(constants["sh_offset"] + offset)
        chunk = constants.stream.read(CHUNK_BYTES + 64)  # A name may straddle two chunks.
        found |= {major for major, module in _NUMPY_MODULES.items() if module in chunk}
    return max(found, default=None)
