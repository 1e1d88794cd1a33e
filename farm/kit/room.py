"""How much of a board's disk a file takes once it is installed."""

import zipfile
from pathlib import Path

from farm.onboard.unpacked import LINKED_BYTES

TAR_EXPANSION = 6  # Headers pack well.
BLOCK_BYTES = 4096


def unpacked_bytes(archive: Path) -> int:
    if archive.suffix not in (".whl", ".zip"):
        return archive.stat().st_size * TAR_EXPANSION
    with zipfile.ZipFile(archive) as opened:
        members = opened.infolist()
    bytecode = sum(member.file_size for member in members if member.filename.endswith(".py"))
    copies = sum(each.file_size + BLOCK_BYTES for each in members if each.file_size < LINKED_BYTES)
    return sum(member.file_size + BLOCK_BYTES for member in members) + bytecode + copies
