"""Pins a source to its content, and lays it out as a folder for the builder."""

import hashlib
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from farm.errors import FarmError, InputError, LabError, without_secrets
from farm.files import staged, write_whole
from farm.model.manifest import PinnedSource, Submodule
from farm.model.recipe import PinnedFile, Source
from farm.paths import cache_dir
from farm.sources import archives, folders, git, sdists

_SUBMODULES = TypeAdapter(tuple[Submodule, ...])


def settle(source: Source, python: str, offline: bool) -> Source:
    """With the commit of its ref, or the file of its requirement. Offline, as last seen if ever."""
    if source.kind in ("git", "git-ref") and not source.commit:
        find = git.commit_of_tag if source.kind == "git" else git.commit_of_ref
        note = _cached("tags", f"{source.location} {source.tag}")
        commit = _look_up(note, lambda: find(source.location, str(source.tag)), offline)
        return source.model_copy(update={"commit": commit})
    if source.kind == "sdist" and not source.files:

        def find_file() -> str:
            file = sdists.look_up(source.location, python)
            archives.fetch(file)  # Now, since the note must not hold the index's password.
            return without_secrets(file.model_dump_json())

        note = _cached("sdists", f"{source.location} {python} ()")
        if found := _look_up(note, find_file, offline):
            return source.model_copy(update={"files": (PinnedFile.model_validate_json(found),)})
    return source


def pin(package: str, source: Source, offline: bool = False) -> PinnedSource:
    """Offline, what was never looked up is pinned by its name alone."""
    source = settle(source, "3", offline)
    location = source.files[0].location if source.files else source.location
    value = "+".join(file.sha256 for file in source.files) or location
    submodules = None
    if source.kind == "git":
        location, value = f"{location}#tag={source.tag}", source.commit or str(source.tag)
    elif source.kind == "git-ref":
        inside = source.subdirectory and f"#subdirectory={source.subdirectory}"
        location, value = f"{location}@{source.tag}{inside}", source.commit or str(source.tag)
    elif source.kind == "checkout":
        value, submodules = git.pin_of_checkout(Path(location)), git.submodules(Path(location))
    elif source.kind == "folder":
        value = folders.pin(Path(location))
    return PinnedSource(
        package=package,
        kind=source.kind,
        location=without_secrets(location),
        pin=value,
        submodules=submodules,
    )


def with_submodules(source: Source, pinned: PinnedSource) -> PinnedSource:
    """For a source that has been laid out. A checkout may change, so `pin` has read its own."""
    found = pinned.submodules
    tree = Path(source.location) if source.kind == "folder" else tree_of(pinned)
    if source.kind in ("git", "git-ref"):
        found = _noted_submodules(source, pinned)
    elif source.kind in ("archive", "sdist", "debian", "folder") and tree.exists():
        found = tuple(archives.submodules(tree))
    return pinned.model_copy(update={"submodules": found})


def _noted_submodules(source: Source, pinned: PinnedSource) -> tuple[Submodule, ...] | None:
    note, tree = _note_of(pinned), tree_of(pinned)
    if not note.exists():  # An earlier farm laid the tree out, and kept only its files.
        if tree.exists() and not (tree / ".gitmodules").exists():
            return ()
        try:
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=tree.parent) as scratch:
                _write(source, pinned, Path(scratch, "again"))
        except FarmError as error:
            message = f"The build does not record the submodules of {pinned.package}. {error}"
            warnings.warn(message, stacklevel=1)
            return None
    return _SUBMODULES.validate_json(note.read_bytes())


def _note(pinned: PinnedSource, submodules: tuple[Submodule, ...]) -> None:
    write_whole(_note_of(pinned), _SUBMODULES.dump_json(submodules).decode())


def _note_of(pinned: PinnedSource) -> Path:
    return tree_of(pinned).with_suffix(".submodules")


def is_at_hand(source: Source) -> bool:
    """Whether it can be laid out with no network."""
    is_local = source.files and "://" not in source.files[0].location
    return bool(is_local) or tree_of(pin("", source, offline=True)).exists()


def lay_out(source: Source, pinned: PinnedSource, scratch: Path) -> Path:
    if source.kind in ("checkout", "folder"):  # It changes often, so it is not worth keeping.
        folder = scratch / "sources" / pinned.package
        _write(source, pinned, folder)
        return folder
    folder = tree_of(pinned)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with staged(folder) as partial:
                _write(source, pinned, partial)
    inside = (folder / source.subdirectory).resolve()
    if not (inside.is_dir() and inside.is_relative_to(folder.resolve())):
        message = f"{source.location} has no folder {source.subdirectory}."
        raise InputError("bad-source", message, "Correct its #subdirectory.")
    return inside


def _write(source: Source, pinned: PinnedSource, folder: Path) -> None:
    files = [archives.fetch(file) for file in source.files]
    match source.kind:
        case "git":
            _note(pinned, git.export_tag(source.location, str(source.tag), pinned.pin, folder))
        case "git-ref":
            _note(pinned, git.export_commit(source.location, pinned.pin, folder))
        case "checkout":
            git.export_checkout(Path(source.location), folder)
        case "folder":
            folders.export(Path(source.location), folder)
        case "archive" | "sdist":
            archives.unpack_archive(files[0], folder)
        case "debian":
            archives.unpack_debian(files[0], files[1], folder)
        case "wheel":
            folder.mkdir()
            shutil.copy(files[0], folder)
    # PyTorch's is its .gitignore, with which BuildKit would leave out files that git tracks.
    (folder / source.subdirectory / ".dockerignore").unlink(missing_ok=True)


def _look_up(note: Path, find: Callable[[], str], offline: bool) -> str | None:
    known = note.read_text(encoding="utf-8") if note.exists() else None
    if offline:
        return known
    try:
        found = find()
    except LabError as error:
        if not known:
            raise
        warnings.warn(f"{error} Taking it to be {known}, as last seen.", stacklevel=2)
        return known
    write_whole(note, found)
    return found


def tree_of(pinned: PinnedSource) -> Path:
    return _cached("trees", f"{pinned.kind} {pinned.pin} {Path(pinned.location).name}")


def _cached(kind: str, key: str) -> Path:
    folder = cache_dir() / "sources" / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder / hashlib.sha256(key.encode()).hexdigest()[:20]
