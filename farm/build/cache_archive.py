"""Carries compiler caches from one machine to another as a tar file."""

import os
import re
import shutil
import tarfile
from pathlib import Path

from farm.build.cache import MAX_BYTES, cache_root, is_manifest
from farm.errors import InputError
from farm.files import staged

ENTRY = re.compile(r"\w[\w.-]*/ccache(/\w[\w.-]*)+")
MAX_ARCHIVE_BYTES = 10 * MAX_BYTES


def sizes() -> dict[str, int]:
    """The bytes that each platform's cache takes."""
    return {
        folder.parent.name: sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        for folder in sorted(cache_root().glob("*/ccache"))
    }


def export_to(archive: Path) -> int:
    """Return the number of files written. ccache has compressed them already."""
    files = [path for path in sorted(cache_root().glob("*/ccache/**/*")) if path.is_file()]
    if not files:
        raise InputError("empty-cache", "The compiler cache is empty.", "Run `farm build` first.")
    try:
        with staged(archive) as partial, tarfile.open(partial, "w") as tar:
            for path in files:
                tar.add(path, str(path.relative_to(cache_root())))
    except OSError as error:
        message = f"Cannot write {archive}: {error.strerror}."
        raise InputError("bad-path", message, "Name a file that you can write.") from error
    return len(files)


def import_from(archive: Path) -> int:
    """Add the files that the cache lacks or has in an older version, and return their number."""
    fix = "Give a file that `farm cache export` wrote."
    try:
        with tarfile.open(archive, "r:") as tar:
            entries = tar.getmembers()
            foreign = [e.name for e in entries if not (e.isfile() and ENTRY.fullmatch(e.name))]
            if foreign:
                raise InputError("bad-cache", f"{archive} holds {foreign[0]!r}.", fix)
            if sum(entry.size for entry in entries) > MAX_ARCHIVE_BYTES:
                limit = MAX_ARCHIVE_BYTES // 10**9
                raise InputError("bad-cache", f"{archive} holds more than {limit} GB.", fix)
            new = [entry for entry in entries if _is_new(entry)]
            for entry in new:
                content = tar.extractfile(entry)
                assert content
                with staged(cache_root() / entry.name) as partial, partial.open("wb") as file:
                    shutil.copyfileobj(content, file)
                if is_manifest(entry.name):
                    os.utime(cache_root() / entry.name, (entry.mtime, entry.mtime))
    except (OSError, OverflowError, tarfile.TarError) as error:
        raise InputError("bad-cache", f"Cannot read {archive}: {error}", fix) from error
    return len(new)


def _is_new(entry: tarfile.TarInfo) -> bool:
    """ccache finds a file's objects through its manifest, and one of an older build lacks them."""
    path = cache_root() / entry.name
    return not path.exists() or (is_manifest(path.name) and entry.mtime > path.stat().st_mtime + 1)
