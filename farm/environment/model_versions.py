"""Which torch saved a model, as far as its archive tells. Nothing in it is unpickled."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from farm.errors import InputError

Numbers = tuple[int, ...]

MAX_GRAPH_BYTES = 32 << 20
MAX_NUMBER_BYTES = 32
# Each row is a release, and the highest number that any release before it writes.
# For TorchScript, that is kMaxSupportedFileFormatVersion in caffe2/serialize/versions.h.
_FORMATS: dict[Numbers, Numbers] = {(1, 9): (5,), (1, 11): (6,), (1, 12): (9,)}
# For .pt2, it is SCHEMA_VERSION in torch/_export/serde/schema.py. From 2.5, files name their torch.
_SCHEMAS: dict[Numbers, Numbers] = {
    (2, 1): (),
    (2, 2): (1,),
    (2, 3): (2,),
    (2, 4): (5, 1),
    (2, 5): (5, 3),
    (2, 6): (7, 3),
    (2, 7): (8, 2),
}
_FOLDER_LAYOUT_SINCE = (2, 8)
_TORCH_VERSION = re.compile(rb'"torch_version": ?"(\d{1,4}\.\d{1,4}[\w.+-]{0,60})"')
# zipfile raises RuntimeError for an encrypted member, and for a compression that it lacks.
_UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class _Saver(NamedTuple):
    release: Numbers  # The oldest that it can be.
    version: str | None = None  # If the file names it.

    def __str__(self) -> str:
        return self.version or f"{'.'.join(map(str, self.release))} or later"


def require_loadable(model: Path, torch_version: str, host: str) -> None:
    """What cannot be known or read is let through, because the suite on the board reports it."""
    try:
        with zipfile.ZipFile(model) as archive:
            saver = _saver(archive)
    except _UNREADABLE:
        return
    boards = _numbers(torch_version)
    if saver and len(boards) == 2 and saver.release > boards:
        raise InputError(
            "model-too-new",
            f"{model} was saved by torch {saver}, which is newer than the torch {torch_version} "
            f"that {host} gets.",
            f"Export it with the board's own torch, as in `farm shell --host {host} -- python "
            "- < export.py`, or upgrade the board's torch.",
        )


def _saver(archive: zipfile.ZipFile) -> _Saver | None:
    names = archive.namelist()
    if (graph := "serialized_exported_program.json") in names:
        return _named_in(archive, graph) or _by_number(archive, "version", _SCHEMAS)
    # torch's own writer puts every member into one folder, which may have any name.
    folder = names[0].partition("/")[0] if names else ""
    if (graph := f"{folder}/models/model.json") in names:
        return _named_in(archive, graph) or _Saver(_FOLDER_LAYOUT_SINCE)
    for name in (f"{folder}/.data/version", f"{folder}/version"):
        if name in names and f"{folder}/constants.pkl" in names:
            return _by_number(archive, name, _FORMATS)
    return None


def _named_in(archive: zipfile.ZipFile, graph: str) -> _Saver | None:
    """The key follows the graph, whose metadata may hold one of the same name."""
    found = _TORCH_VERSION.findall(_small_member(archive, graph, MAX_GRAPH_BYTES))
    return _Saver(_numbers(found[-1].decode()), found[-1].decode()) if found else None


def _by_number(archive: zipfile.ZipFile, name: str, table: dict[Numbers, Numbers]) -> _Saver | None:
    number = _numbers(_small_member(archive, name, MAX_NUMBER_BYTES).decode())
    releases = [release for release, highest in table.items() if number > highest]
    return _Saver(max(releases)) if releases else None


def _small_member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist() or archive.getinfo(name).file_size > limit:
        return b""
    with archive.open(name) as member:
        return member.read(limit)


def _numbers(text: str) -> Numbers:
    """The first two, so that 2.5.0a0+872d972e41.nv24.08 is 2.5."""
    match = re.match(r"(\d+)(?:\.(\d+))?", text)
    return tuple(int(part) for part in match.groups() if part) if match else ()
