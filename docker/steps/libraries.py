"""Puts the apt libraries that a wheel or a program needs into it, so that a board needs no apt.

Each gets a name of its own, as auditwheel does, and so cannot be mixed with the board's copy.
"""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Collection, Dict, List, Optional

from journal import Journal
from wheels import files

FOLDERS = ("/usr/lib/aarch64-linux-gnu", "/lib/aarch64-linux-gnu", "/usr/lib")
# These must be the board's own, since they belong with its driver.
THE_BOARDS = re.compile(r"lib(nv|cuda|cudnn|cublas|nccl|python|(E?|Open)GL(X|dispatch|ESv2)?\.so)")


def carry(
    journal: Journal, tree: Path, folder: Path, binaries: List[Path], on_the_board: Collection[str]
) -> None:
    own = {path.name for path in files(tree)}
    pending = list(binaries)
    renamed: Dict[str, str] = {}
    while pending:
        binary, changes = pending.pop(), []
        for soname in _patchelf("--print-needed", binary).split():
            is_there = soname in own or soname in on_the_board or THE_BOARDS.match(soname)
            source = None if is_there else _find(soname)
            if source and soname not in renamed:
                pending.append(_copy(journal, source, soname, folder))
                renamed[soname] = pending[-1].name
            changes += ["--replace-needed", soname, renamed[soname]] if source else []
        if changes:
            journal.require("patchelf", *changes, str(binary))
            way = os.path.relpath(str(folder), str(binary.parent))
            places = [f"$ORIGIN/{way}", _patchelf("--print-rpath", binary).strip()]
            journal.require("patchelf", "--set-rpath", ":".join(filter(None, places)), str(binary))


def _patchelf(option: str, binary: Path) -> str:
    return subprocess.check_output(["patchelf", option, str(binary)], encoding="utf-8")


def _find(soname: str) -> Optional[Path]:
    """Some packages keep a library in a folder of their own, as PulseAudio does."""
    patterns = ((folder, depth + soname) for depth in ("", "*/") for folder in FOLDERS)
    found = (path for folder, pattern in patterns for path in sorted(Path(folder).glob(pattern)))
    return next((path for path in found if _is_for_arm(path)), None)


def _is_for_arm(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(20)[18:] == b"\xb7\0"


def _copy(journal: Journal, source: Path, soname: str, folder: Path) -> Path:
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:8]
    copy = folder / soname.replace(".so", f"-{digest}.so", 1)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(str(source), str(copy))
    journal.require("patchelf", "--set-soname", copy.name, str(copy))
    journal.require("patchelf", "--remove-rpath", str(copy))
    return copy
