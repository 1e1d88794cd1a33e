"""Hashing, downloading and writing files so that a reader never sees half of one."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from farm.errors import InputError, LabError
from farm.paths import cache_dir

CHUNK_BYTES = 1 << 20
_digests: dict[tuple[int, ...], str] = {}


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def sha256_once(path: Path) -> str:
    """A file and its hard links are read again only after a change."""
    facts = path.stat()
    file = facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
    if file not in _digests:
        _digests[file] = sha256(path)
    return _digests[file]


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at; it becomes `destination` if the block succeeds."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=destination.parent))
    try:
        yield scratch / destination.name
        (scratch / destination.name).replace(destination)
    finally:
        shutil.rmtree(scratch)


def linked_into(folder: Path, files: Iterable[Path]) -> Path:
    """A new folder with these files."""
    folder.mkdir(parents=True)
    for file in files:
        link(file, folder)
    return folder


def link(file: Path, folder: Path, name: str | None = None) -> Path:
    """It is copied only from another disk."""
    path = folder / (name or file.name)
    try:
        os.link(file, path)
    except OSError:
        shutil.copy2(file, path)
    return path


def write_whole(path: Path, text: str) -> None:
    with staged(path) as partial:
        partial.write_text(text, encoding="utf-8")


def download(url: str, expected_sha256: str | None) -> Path:
    """The file at `url`, in a folder named by its sha256. A known one is fetched only once."""
    import requests  # Slow to import, and seldom needed.

    downloads, name = cache_dir() / "downloads", Path(unquote(urlsplit(url).path)).name
    path = downloads / (expected_sha256 or "SHA256") / name
    if expected_sha256 and path.exists():
        return path
    downloads.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=downloads) as scratch:
        partial = Path(scratch, name)
        try:
            with requests.get(url, stream=True, timeout=60) as response, partial.open("wb") as file:
                response.raise_for_status()
                file.writelines(response.iter_content(CHUNK_BYTES))
        except requests.RequestException as error:
            raise LabError(
                "download-failed",
                f"Could not download {path.name}: {error}",
                f"Check the network and proxy settings, or put the file at {path} yourself.",
            ) from error
        found = sha256(partial)
        if expected_sha256 not in (None, found):
            raise InputError(
                "hash-mismatch",
                f"{path.name} has sha256 {found}, not the pinned {expected_sha256}.",
                "Check the mirror. If the file was meant to change, update its pin.",
            )
        (downloads / found).mkdir(exist_ok=True)
        return partial.replace(downloads / found / name)
