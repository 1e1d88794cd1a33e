"""The shared libraries inside a wheel or a program's archive."""

import base64
import csv
import hashlib
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from farm.audit import archive
from farm.files import CHUNK_BYTES
from farm.model.environment import File
from farm.release.sbom.component import Component, purl

# Python's extension modules, such as lib.cpython-38-aarch64-linux-gnu.so, are not libraries.
_LIBRARY = re.compile(r"(\.libs/[^/]+|(^|/)lib(?![^/]*\.(cpython-|abi3))[^/]+)\.so(\.\d+)*$")
_RENAMING = re.compile(r"[-.][0-9a-f]{8}\b")  # auditwheel adds a hash to the name, and so do we.
_OPENBLAS_VERSION = re.compile(rb"OpenBLAS (\d+\.\d+\.\d+)")
PRIVATE_BLAS = "torch/lib/libscipy_openblas.so"  # From docker/steps/blas.py.


def in_wheel(file: File, private_blas: str | None) -> Iterator[Component]:
    """The wheel's RECORD has their hashes, which saves unpacking gigabytes."""
    with zipfile.ZipFile(file.path) as wheel:
        members = [each for each in wheel.infolist() if _LIBRARY.search(each.filename)]
        recorded = _recorded_hashes(wheel) if members else {}
        for member in members:
            with wheel.open(member) as content:
                chunks = iter(partial(content.read, CHUNK_BYTES), b"")
                digest = recorded.get((member.filename, str(member.file_size))) or _sha256(chunks)
            library = _component(file, member.filename, digest)
            if "openblas" in library.name:
                found = _OPENBLAS_VERSION.search(wheel.read(member))
                library.name, library.version = "openblas", found[1].decode() if found else None
            if private_blas and member.filename == PRIVATE_BLAS:
                _add_origin(library, private_blas)
            yield library


def in_archive(file: File) -> Iterator[Component]:
    for member in archive.members(file.path):
        if isinstance(member, archive.File) and _LIBRARY.search(member.path):
            yield _component(file, member.path, _sha256(member.chunks))


def _component(file: File, path: str, sha256: str) -> Component:
    """It has no version, since the number after .so is seldom that of a release."""
    name = _RENAMING.sub("", PurePosixPath(path).name).partition(".so")[0]
    evidence = {"occurrences": [{"location": path}]}
    return Component(f"{file.key}#{path}", "library", name, None, sha256, {"evidence": evidence})


def _add_origin(library: Component, requirement: str) -> None:
    if pinned := re.fullmatch(r"([\w.-]+) *== *([\w.]+)", requirement):
        name, version = pinned.groups()
        package = {"type": "library", "name": name, "version": version}
        library.details["pedigree"] = {
            "ancestors": [package | {"purl": purl("pypi", name, version)}],
            "notes": "farm has hidden its internal symbols.",
        }


def _recorded_hashes(wheel: zipfile.ZipFile) -> dict[tuple[str, str], str]:
    """By path and size. A library that was patched after RECORD was written has another size."""
    hashes = {}
    for name in filter(re.compile(r"[^/]+\.dist-info/RECORD").fullmatch, wheel.namelist()):
        with suppress(csv.Error):
            for row in csv.reader(wheel.read(name).decode(errors="replace").splitlines()):
                if len(row) == 3 and (found := re.fullmatch(r"(?a)sha256=([\w-]{43})=?", row[1])):
                    hashes[row[0], row[2]] = base64.urlsafe_b64decode(found[1] + "=").hex()
    return hashes


def _sha256(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
