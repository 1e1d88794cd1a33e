"""A local folder as a source. It is its content, without what git ignores."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from farm.errors import InputError
from farm.files import sha256
from farm.sources import git

MAX_BYTES = 5 * 10**9
# Left by a build on this machine, where no .gitignore says so. Its objects would be linked in.
LEFTOVERS = ("build", "dist", ".venv", "**/*.egg-info", "**/__pycache__")


def pin(folder: Path) -> str:
    digest = hashlib.sha256()
    for name, is_link in _members(folder).items():
        path = folder / name
        content = _inner_link(path) if is_link else (sha256(path), path.stat().st_mode & 0o100)
        digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def files(folder: Path) -> list[Path]:
    return [folder / name for name, is_link in _members(folder).items() if not is_link]


def export(folder: Path, destination: Path) -> None:
    for name, is_link in _members(folder).items():
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        if is_link:
            (destination / name).symlink_to(_inner_link(folder / name))
        else:
            shutil.copy(folder / name, destination / name)


def _members(folder: Path) -> dict[Path, bool]:
    """Each with whether it stays a link. One that leads out of the folder is followed."""
    members, size = {}, 0
    for path, is_link in _walk(folder, folder.resolve()):
        members[path.relative_to(folder)] = is_link
        size += 0 if is_link else path.stat().st_size
        if size > MAX_BYTES:
            message = f"{folder} holds more than {MAX_BYTES // 10**9} GB."
            raise InputError("bad-source", message, "List its data in a .gitignore.")
    return dict(sorted(members.items()))


def _walk(folder: Path, top: Path) -> Iterator[tuple[Path, bool]]:
    for path in (folder / name for name in git.not_ignored(folder, LEFTOVERS)):
        real = Path(os.path.realpath(path))
        is_circular = path.parent.resolve().is_relative_to(real)
        if path.is_symlink() and (real.is_relative_to(top) or is_circular):
            yield path, True
        elif path.is_dir():  # A submodule, a nested repository or a linked folder.
            yield from _walk(path, top)
        elif path.is_file():
            yield path, False


def _inner_link(path: Path) -> str:
    return os.path.relpath(os.path.realpath(path), path.parent.resolve())
