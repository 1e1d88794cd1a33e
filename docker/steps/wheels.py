"""Unpacks a wheel, removes what ties it to the build folder, and packs it again."""

import base64
import csv
import hashlib
import re
import subprocess
import zipfile
from pathlib import Path
from typing import List

from journal import Journal

BUILD_PATH = r"/build/src\b[^\s\";)]*"
# Older releases pass it on to programs, and only its development package has this file.
BLAS_PATH = r"/usr/lib/aarch64-linux-gnu/libopenblas\.so(?=[;\"])"


def files(tree: Path) -> List[Path]:
    return sorted(path for path in tree.rglob("*") if path.is_file())


def unpack(wheel: Path, tree: Path) -> None:
    with zipfile.ZipFile(str(wheel)) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, str(tree)))
            if member.external_attr >> 16 & 0o100:
                path.chmod(0o755)


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def run_paths(binary: Path) -> List[str]:
    printed = subprocess.check_output(["patchelf", "--print-rpath", str(binary)], encoding="utf-8")
    return [entry for entry in printed.strip().split(":") if entry]


def relocatable_run_paths(binary: Path) -> List[str]:
    """The entries that mean the same on a board: relative ones and the CUDA toolkit's."""
    return [
        entry
        for entry in run_paths(binary)
        if entry.startswith(("$ORIGIN", "/usr/local/cuda")) and "/stubs" not in entry
    ]


def relocate_run_path(journal: Journal, binary: Path) -> None:
    kept = relocatable_run_paths(binary)
    if kept != run_paths(binary):
        journal.require("patchelf", "--set-rpath", ":".join(kept) or "$ORIGIN", str(binary))


def relocate_cmake(config: Path) -> None:
    text = config.read_text(encoding="utf-8")
    # Some releases leave the flag without a value. Ubuntu's and Debian's gcc use the new ABI.
    fixed = text.replace('_GLIBCXX_USE_CXX11_ABI="', '_GLIBCXX_USE_CXX11_ABI=1"')
    config.write_text(re.sub(f"({BUILD_PATH}|{BLAS_PATH});?", "", fixed), encoding="utf-8")


def relocate(journal: Journal, tree: Path) -> None:
    for path in files(tree):
        if path.suffix == ".cmake":
            relocate_cmake(path)
        elif (".so" in path.suffixes or path.parent.name == "bin") and is_elf(path):
            relocate_run_path(journal, path)


def pack(tree: Path, wheel: Path) -> None:
    (record,) = tree.glob("*.dist-info/RECORD")
    record.unlink()
    members = files(tree)
    with record.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        for path in members:
            digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest())
            checksum = "sha256=" + digest.decode().rstrip("=")
            rows.writerow([path.relative_to(tree), checksum, path.stat().st_size])
        rows.writerow([record.relative_to(tree), "", ""])
    with zipfile.ZipFile(str(wheel), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in [*members, record]:
            archive.write(str(path), str(path.relative_to(tree)))
