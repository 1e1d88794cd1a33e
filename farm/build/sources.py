"""Pins a source to its content, and lays it out as a folder for the builder."""

import hashlib
import shutil
import warnings
from pathlib import Path

from filelock import FileLock

from farm.build import archives, git
from farm.errors import LabError, without_secrets
from farm.files import staged, write_whole
from farm.model.manifest import PinnedSource
from farm.model.recipe import Package, Source
from farm.paths import cache_dir


def pin(package: Package, offline: bool = False) -> PinnedSource:
    """Offline, a tag that was never looked up is pinned by its name alone."""
    source = package.source
    if source.kind == "git":
        location = f"{without_secrets(source.location)}#tag={source.tag}"
        value = source.commit or _commit(source, offline)
    elif source.kind == "checkout":
        location, value = source.location, git.pin_of_checkout(Path(source.location))
    else:
        location = without_secrets(source.files[0].location)
        value = "+".join(file.sha256 for file in source.files)
    return PinnedSource(package=package.name, kind=source.kind, location=location, pin=value)


def lay_out(source: Source, pinned: PinnedSource, scratch: Path) -> Path:
    if source.kind == "checkout":  # It changes from build to build, so it is not worth keeping.
        folder = scratch / "sources" / pinned.package
        _write(source, pinned, folder)
        return folder
    folder = _cached("trees", f"{source.kind} {pinned.pin} {Path(pinned.location).name}")
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with staged(folder) as partial:
                _write(source, pinned, partial)
    return folder


def _write(source: Source, pinned: PinnedSource, folder: Path) -> None:
    files = [archives.fetch(file) for file in source.files]
    match source.kind:
        case "git":
            git.export_tag(source.location, str(source.tag), pinned.pin, folder)
        case "checkout":
            git.export_checkout(Path(source.location), folder)
        case "archive":
            archives.unpack_archive(files[0], folder)
        case "debian":
            archives.unpack_debian(files[0], files[1], folder)
        case "wheel":
            folder.mkdir()
            shutil.copy(files[0], folder)
    # PyTorch's is its .gitignore, with which BuildKit would leave out files that git tracks.
    (folder / ".dockerignore").unlink(missing_ok=True)


def _commit(source: Source, offline: bool) -> str:
    note = _cached("tags", f"{source.location} {source.tag}")
    known = note.read_text(encoding="utf-8") if note.exists() else None
    if offline:
        return known or str(source.tag)
    try:
        commit = git.commit_of_tag(source.location, str(source.tag))
    except LabError as error:
        if not known:
            raise
        warnings.warn(f"{error} Taking {source.tag} to be {known}, as last seen.", stacklevel=2)
        return known
    write_whole(note, commit)
    return commit


def _cached(kind: str, key: str) -> Path:
    folder = cache_dir() / "sources" / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder / hashlib.sha256(key.encode()).hexdigest()[:20]
