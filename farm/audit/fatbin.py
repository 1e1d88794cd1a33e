"""Lists the GPU code in the fatbins that nvcc embeds in a library.

A section holds one fatbin for each source file, and a fatbin holds one image for each
architecture. Only an image's payload is ever compressed, so the headers tell all.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

MAGIC = 0xBA55ED50

_FATBIN = struct.Struct("<I2xHQ")  # Magic, header size, size of the images.
_IMAGE = struct.Struct("<H2xIQ12xI8xQ")  # Kind, header size, payload size, architecture, flags.
_KINDS: dict[int, Literal["compute", "sm"]] = {1: "compute", 2: "sm"}
_SUFFIXES = {1 << 20: "a", 1 << 21: "f"}


class FatbinError(ValueError):
    """The bytes are not a sequence of whole fatbins."""


class Image(NamedTuple):
    kind: Literal["compute", "sm"]  # PTX, which the driver compiles, or SASS, which a GPU runs.
    arch: int  # 87
    suffix: str = ""  # "a" binds it to one architecture, and "f" to one family.

    def __str__(self) -> str:
        return f"{self.kind}_{self.arch}{self.suffix}"


Fatbin = frozenset[Image]


def read_fatbins(file: IO[bytes], start: int, end: int) -> Counter[Fatbin]:
    """How many of the fatbins between two offsets hold each set of images."""
    fatbins: Counter[Fatbin] = Counter()
    while (start := _skip_padding(file, start, end)) < end:
        magic, header_size, size = _unpack(_FATBIN, file, start, end)
        if magic != MAGIC or header_size < _FATBIN.size or start + header_size + size > end:
            raise FatbinError(f"no whole fatbin at byte {start}")
        if images := frozenset(_images(file, start + header_size, start + header_size + size)):
            fatbins[images] += 1
        start += header_size + size
    return fatbins


def _images(file: IO[bytes], start: int, end: int) -> Iterator[Image]:
    while start < end:
        kind, header_size, size, arch, flags = _unpack(_IMAGE, file, start, end)
        if header_size < _IMAGE.size or start + header_size + size > end:
            raise FatbinError(f"no whole GPU image at byte {start}")
        if kind in _KINDS:  # The other kinds are inputs for nvlink, which no driver runs.
            suffix = "".join(letter for bit, letter in _SUFFIXES.items() if flags & bit)
            yield Image(_KINDS[kind], arch, suffix)
        start += header_size + size


def _skip_padding(file: IO[bytes], start: int, end: int) -> int:
    """The linker aligns each fatbin with zeros."""
    file.seek(start)
    while block := file.read(min(4096, end - start)):
        rest = block.lstrip(b"\0")
        start += len(block) - len(rest)
        if rest:
            break
    return start


def _unpack(header: struct.Struct, file: IO[bytes], start: int, end: int) -> tuple[int, ...]:
    file.seek(start)
    data = file.read(min(header.size, end - start))
    if len(data) < header.size:
        raise FatbinError(f"a fatbin's header is cut short at byte {start}")
    return header.unpack(data)
