"""Sends the files that tests or a shell have left in $FARM_OUTPUT. `outputs.py FOLDER MAX_BYTES`.

{"event": "file", "name", "data"}        the next part of a file, in base64
{"event": "file", "name"}                the file is whole
{"event": "file", "name", "left_out"}    why a file is not sent
"""

import base64
import io
import json
import os
import stat
import sys
from pathlib import Path
from typing import BinaryIO, Dict, Iterator, Optional, Set

from .masking import Mask

MAX_BYTES = 100 * 10**6
MAX_FILES = 1000
PART_BYTES = 3 << 16


def events(folder: Path, max_bytes: int, mask: Optional[Mask]) -> Iterator[Dict[str, str]]:
    """The smallest go first, so that one large file does not cost all the others."""
    paths = (Path(parent, name) for parent, _, own in os.walk(str(folder)) for name in own)
    found = sorted((path.lstat().st_size, path) for path in paths)
    left = max_bytes
    names: Set[str] = set()
    for size, path in found[:MAX_FILES]:
        name = str(path.relative_to(folder))
        name = mask.text(name, pieces=False) if mask else name
        event = {"event": "file", "name": f"{name}.{len(names)}" if name in names else name}
        names.add(event["name"])
        if not stat.S_ISREG(path.lstat().st_mode) or not os.access(str(path), os.R_OK):
            yield dict(event, left_out="it is not a plain file that can be read")
        elif size > left:
            yield dict(event, left_out=f"the files may hold {max_bytes / 1e6:,.0f} MB together")
        else:
            left -= size
            yield from (dict(event, **part) for part in _parts(path, size, mask))
    if len(found) > MAX_FILES:
        name = f"{len(found) - MAX_FILES:,} more files"
        yield {"event": "file", "name": name, "left_out": f"there may be {MAX_FILES:,}"}


def _parts(path: Path, size: int, mask: Optional[Mask]) -> Iterator[Dict[str, str]]:
    with path.open("rb") as file:
        source: BinaryIO = file
        if mask:
            data = file.read(size)
            if b"\0" not in data:
                data = os.fsencode(mask.text(os.fsdecode(data), pieces=False))
            elif mask.is_in(data):
                yield {"left_out": "it holds a value that `setup` or `env` gives"}
                return
            source, size = io.BytesIO(data), len(data)
        for _ in range(0, size or 1, PART_BYTES):
            yield {"data": base64.b64encode(source.read(PART_BYTES)).decode()}
        yield {}


if __name__ == "__main__":
    for event in events(Path(sys.argv[1]), int(sys.argv[2]), None):
        print(json.dumps(event))
