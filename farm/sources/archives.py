"""Sources that come as files: an archive, or a Debian source package."""

import re
import shutil
import subprocess
import zipfile
import zlib
from collections.abc import Iterator
from lzma import LZMAError
from pathlib import Path

from backports import tarfile

from farm.engine.mirror import debian_mirror
from farm.errors import InputError, require_program, without_secrets
from farm.files import download, sha256
from farm.model.manifest import Submodule
from farm.model.recipe import PinnedFile

MAX_UNPACKED_BYTES = 20 * 10**9  # PyTorch with every submodule is under 3 GB.


def fetch(file: PinnedFile) -> Path:
    if "://" in file.location:
        return download(file.location, file.sha256)
    if file.location.startswith("pool/"):
        return download(f"{debian_mirror()}/{file.location}", file.sha256)
    path = Path(file.location)
    if not path.is_file() or sha256(path) != file.sha256:
        message = f"{path} is missing, or does not have the pinned sha256 {file.sha256}."
        raise InputError("hash-mismatch", message, "Restore the file, or update its pin.")
    return path


def unpack_archive(archive: Path, destination: Path) -> None:
    _unpack_top_folder(archive, destination)
    paths = _declared_submodules(destination)
    if absent := [path for path in paths if not any((destination / path).glob("*"))]:
        raise InputError(
            "stale-submodule",
            f"In {archive.name}, the submodule {', '.join(absent)} is absent.",
            "Use a git tag, or a release archive that includes submodules. "
            "The archives that GitHub makes from tags do not.",
        )


def submodules(tree: Path, inside: Path = Path()) -> Iterator[Submodule]:
    """Those whose files are there, at every depth. Files alone do not tell their commits."""
    for path, url in _declared_submodules(tree / inside).items():
        folder = tree / inside / path
        if (tree / inside).resolve() in folder.resolve().parents and any(folder.glob("*")):
            yield Submodule(path=str(inside / path), url=without_secrets(url))
            yield from submodules(tree, inside / path)


def _declared_submodules(folder: Path) -> dict[str, str]:
    """The URL of each, by its path."""
    modules = folder / ".gitmodules"
    listed = modules.read_text(encoding="utf-8", errors="replace") if modules.is_file() else ""
    sections = re.split(r"(?m)^\s*\[", listed)
    settings = (dict(re.findall(r"(?m)^\s*(path|url)\s*=\s*(.+?)\s*$", each)) for each in sections)
    return {each["path"]: each.get("url", "") for each in settings if "path" in each}


def unpack_debian(upstream: Path, packaging: Path, destination: Path) -> None:
    require_program("patch", "patch")
    _unpack_top_folder(upstream, destination)
    _unpack(packaging, destination)
    series = destination / "debian/patches/series"
    listed = series.read_text(encoding="utf-8") if series.exists() else ""
    for name in re.findall(r"^[^#\s]+", listed, re.MULTILINE):
        command = ["patch", "-p1", "--batch", "--forward", "--no-backup-if-mismatch"]
        command.append(f"--input=debian/patches/{name}")
        if subprocess.run(command, cwd=destination, capture_output=True).returncode:
            message = f"The patch {name} of {packaging.name} does not apply to {upstream.name}."
            raise InputError("bad-source", message, "Use the two files of one source package.")


def _unpack_top_folder(archive: Path, destination: Path) -> None:
    whole = destination.with_name("unpacked")
    _unpack(archive, whole)
    top = list(whole.iterdir())
    (top[0] if len(top) == 1 and top[0].is_dir() else whole).rename(destination)


def _unpack(archive: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _require_size(archive, sum(member.file_size for member in zipped.infolist()))
                for member in zipped.infolist():
                    path = Path(zipped.extract(member, folder))
                    if member.external_attr >> 16 & 0o100:
                        path.chmod(0o755)
        else:
            with tarfile.open(archive, "r|*") as tar:
                size = 0
                for entry in tar:
                    size += entry.size
                    _require_size(archive, size)
                    tar.extract(entry, folder, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, LZMAError, zlib.error) as error:
        shutil.rmtree(folder)
        message = f"{archive.name} is not a sound tar or zip archive: {error}"
        raise InputError("bad-source", message, "Download it again.") from error


def _require_size(archive: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        message = f"{archive.name} unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB."
        raise InputError("bad-source", message, "Leave build folders out of the archive.")
