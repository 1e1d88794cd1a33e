"""Walks a zip, a tar or a folder, one member at a time, and refuses what is not sound."""

import lzma
import os
import posixpath
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from isal.igzip_lib import IgzipDecompressor, IsalError
from isal.isal_zlib import crc32

from farm.errors import InputError
from farm.files import CHUNK_BYTES

MAX_MEMBERS = 200_000
MAX_BYTES = 16 << 30
MAX_RATIO = 100  # PyTorch's archives expand less than ten times.
RATIO_FREE_BYTES = 256 << 20

GET_AGAIN = "Download or copy it again, and compare its sha256 with the publisher's."

_TAR_MAGIC = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh")
_NAME_LENGTHS = struct.Struct("<26xHH")  # Of the name and the extra field before a zip's member.
_DAMAGE: tuple[type[Exception], ...] = (
    cast(type[Exception], IsalError),  # Its stub declares an instance.
    struct.error,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,  # zipfile's, for encryption and for unknown methods.
)


class File(NamedTuple):
    path: str
    chunks: Iterator[bytes]  # Good until the next member is asked for.


class Link(NamedTuple):
    path: str
    target: str


def members(path: Path) -> Iterator[File | Link]:
    with _refusing_damage(path):
        if path.is_dir():
            yield from _folder(path)
            return
        with path.open("rb") as file:
            head = file.read(512)
        if head.startswith(b"PK"):
            yield from _zip(path)
        elif head.startswith(_TAR_MAGIC) or head[257:262] == b"ustar":
            yield from _tar(path)
        else:
            raise _not_an_archive(path, head)


def _zip(path: Path) -> Iterator[File | Link]:
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        _check_size(path, len(entries), sum(entry.file_size for entry in entries))
        for entry in entries:
            _check_inside(path, entry.filename)
        for entry in entries:
            deflated = entry.compress_type == zipfile.ZIP_DEFLATED
            chunks = _guarded(
                path, _inflate(file, entry) if deflated else _read(archive.open(entry))
            )
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield _link(path, entry.filename, os.fsdecode(next(chunks, b"")))
            else:
                yield File(entry.filename, chunks)
            for _ in chunks:  # The checksum is tested at the member's end.
                pass


def _inflate(file: IO[bytes], entry: zipfile.ZipInfo) -> Iterator[bytes]:
    """Inflating is most of an audit's time, and ISA-L does it in half of zipfile's."""
    file.seek(entry.header_offset)
    file.seek(sum(_NAME_LENGTHS.unpack(file.read(_NAME_LENGTHS.size))), os.SEEK_CUR)
    inflater = IgzipDecompressor()
    unread, size, checksum = entry.compress_size, 0, 0
    while not inflater.eof and size <= entry.file_size:
        data = file.read(min(unread, CHUNK_BYTES // 4)) if inflater.needs_input else b""
        chunk = inflater.decompress(data, CHUNK_BYTES)
        if not data and not chunk:
            break
        unread, size, checksum = unread - len(data), size + len(chunk), crc32(chunk, checksum)
        if chunk:
            yield chunk
    if (size, checksum) != (entry.file_size, entry.CRC):
        raise zipfile.BadZipFile(f"{entry.filename!r} fails its checksum")


def _tar(path: Path) -> Iterator[File | Link]:
    with tarfile.open(path) as archive:
        size = 0
        for count, entry in enumerate(archive, 1):
            size += entry.size
            _check_size(path, count, size)
            _check_inside(path, entry.name)
            if entry.issym():
                yield _link(path, entry.name, entry.linkname)
            elif entry.islnk():
                _check_inside(path, entry.linkname)
                yield Link(entry.name, entry.linkname)
            elif stream := archive.extractfile(entry):
                yield File(entry.name, _guarded(path, _read(stream)))
        # tarfile takes a missing header for the end, and stops before gzip's checksum.
        padding = archive.fileobj.read(16 * CHUNK_BYTES)
        if not padding or any(padding):
            raise EOFError("it has no proper end")


def _folder(path: Path) -> Iterator[File | Link]:
    count = 0
    for folder, subfolders, names in os.walk(path):
        subfolders.sort()
        _check_count(path, count := count + len(names) + 1)
        for file in (Path(folder, name) for name in sorted(names)):
            name = file.relative_to(path).as_posix()
            if file.is_symlink() and file.resolve().is_relative_to(path.resolve()):
                yield Link(name, file.resolve().name)
            elif file.is_file():
                with file.open("rb") as stream:
                    yield File(name, _guarded(path, _read(stream)))


def _read(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def _guarded(path: Path, chunks: Iterator[bytes]) -> Iterator[bytes]:
    with _refusing_damage(path):
        yield from chunks


def _link(path: Path, name: str, target: str) -> Link:
    _check_inside(path, posixpath.join(posixpath.dirname(name), target))
    return Link(name, target)


def _check_inside(path: Path, name: str) -> None:
    if posixpath.normpath(name.replace("\\", "/")).partition("/")[0] in ("", ".."):
        raise InputError(
            "unsafe-archive",
            f"{path.name} names a path outside its own folder: {name!r}.",
            "Do not unpack or install it. Get it again from a source that you trust.",
        )


def _check_count(path: Path, count: int) -> None:
    if count > MAX_MEMBERS:
        raise InputError(
            "archive-too-large",
            f"{path.name} holds more than {MAX_MEMBERS:,} files, the limit for an audit.",
            "Name the wheel, or libtorch's own archive or folder.",
        )


def _check_size(path: Path, count: int, size: int) -> None:
    _check_count(path, count)
    if size > MAX_BYTES:
        limit = f"{MAX_BYTES >> 30} GiB"
    elif size > RATIO_FREE_BYTES and size > MAX_RATIO * path.stat().st_size:
        limit = f"{MAX_RATIO} times its size"
    else:
        return
    raise InputError(
        "archive-too-large",
        f"{path.name} expands to more than {limit}, the limit for an audit.",
        "No PyTorch build does. Do not unpack it; get it again from a source that you trust.",
    )


def _not_an_archive(path: Path, head: bytes) -> InputError:
    if b"<html" in head.lower() or b"<!doctype" in head.lower() or b"<?xml" in head:
        what = "a web page, not a wheel or an archive"
        fix = "The link gave a login, preview or error page. Download from the direct link."
    elif head.startswith(b"version https://git-lfs"):
        what, fix = "a Git LFS pointer, not the file itself", "Run `git lfs pull`."
    elif head.startswith(b"!<arch>\ndebian"):
        what, fix = "a Debian package", "Unpack it with `dpkg-deb -x`, and audit the folder."
    elif not head:
        what, fix = "empty", GET_AGAIN
    else:
        what = "not a wheel, a zip or a tar archive"
        fix = "Name a wheel, a libtorch archive or an unpacked libtorch."
    return InputError("not-an-artifact", f"{path.name} is {what}.", fix)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        message = f"Cannot read {error.filename}: {error.strerror}."
        raise InputError("unreadable-file", message, "Check the path and its mode.") from error
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        if reason == "File is not a zip file":
            reason = "the index at its end is missing"
        message = f"{path.name} is truncated or damaged ({reason})."
        raise InputError("damaged-archive", message, GET_AGAIN) from error
