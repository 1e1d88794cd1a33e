"""Links torch to a private OpenBLAS, where the board's own is faulty.

SciPy's build of OpenBLAS prefixes its routines. Hidden stubs give torch the usual names, so
neither torch nor the private library shares a symbol with any other BLAS in the process.
"""

import os
import shutil
import struct
from pathlib import Path
from typing import Iterator, List, Tuple

from journal import Journal

FOLDER = Path("/opt/private-blas/scipy_openblas32/lib")
LIBRARY = FOLDER / "libscipy_openblas.so"
PREFIX = "scipy_"
SYSTEM_LIBRARIES = Path("/usr/lib/aarch64-linux-gnu")

SECTION = struct.Struct("<4xI16xQQI20x")  # Type, offset, size, linked section.
SYMBOL = struct.Struct("<IBxH16x")  # Name, kind, section.
DYNAMIC_SYMBOLS, FUNCTION, HIDDEN, VISIBILITY_AT = 11, 2, 2, 5


def defined_symbols(elf: bytes) -> Iterator[Tuple[str, bool, int]]:
    """Each one's name, whether it is a function, and its place in the file."""
    (table,), (count,) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<H", elf, 0x3C)
    sections = [SECTION.unpack_from(elf, table + index * SECTION.size) for index in range(count)]
    _, start, size, linked = next(each for each in sections if each[0] == DYNAMIC_SYMBOLS)
    for place in range(start, start + size, SYMBOL.size):
        name_at, kind, section = SYMBOL.unpack_from(elf, place)
        if section:
            name_at += sections[linked][1]
            yield elf[name_at : elf.index(0, name_at)].decode(), kind & 15 == FUNCTION, place


def hide_internals() -> List[str]:
    """Its unprefixed kernels would bind to those of the board's OpenBLAS. Returns the routines."""
    original = LIBRARY.read_bytes()
    changed, routines = bytearray(original), []
    for name, is_function, place in defined_symbols(original):
        if not name.startswith(PREFIX):
            changed[place + VISIBILITY_AT] = HIDDEN
        elif is_function:
            routines.append(name[len(PREFIX) :])
    LIBRARY.write_bytes(changed)
    return routines


def link_in_place_of_the_systems(journal: Journal) -> None:
    stubs = "".join(
        f".globl {name}\n.hidden {name}\n.type {name}, %function\n{name}: b {PREFIX}{name}\n"
        for name in hide_internals()
    )
    Path("/tmp/stubs.s").write_text(stubs, encoding="ascii")
    journal.require("as", "--noexecstack", "/tmp/stubs.s", "-o", "/tmp/stubs.o")
    journal.require("ar", "rcs", "/tmp/blas-stubs.a", "/tmp/stubs.o")
    # AS_NEEDED keeps it out of libtorch_global_deps, which Python loads for the whole process.
    for name in ("libopenblas.so", "libblas.so", "liblapack.so"):
        script = Path("/tmp", name)
        script.write_text(f"GROUP(/tmp/blas-stubs.a AS_NEEDED({LIBRARY}))\n", encoding="ascii")
        journal.require("ln", "-sf", str(script), str(SYSTEM_LIBRARIES))
    os.environ["LD_LIBRARY_PATH"] = f"{FOLDER}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")


def ship(tree: Path) -> None:
    for library in FOLDER.glob("*.so*"):
        shutil.copy(str(library), str(tree / "torch/lib"))
    for licence in FOLDER.parents[1].glob("*.dist-info/**/LICENSE.txt"):
        shutil.copy(str(licence), str(tree / "torch/lib/LICENSE.openblas"))
