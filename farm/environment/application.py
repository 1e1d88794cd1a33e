"""The inventory's `files`, models, `env` and `setup`, as a part of an environment."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from farm.environment.parcel import upload_of
from farm.errors import InputError
from farm.model.environment import Application, File
from farm.model.spec import Spec

MAX_BYTES = 50 * 10**9
MAX_FILES = 10_000
LFS_POINTER = b"version https://git-lfs"


def of_spec(spec: Spec, programs: Sequence[Path] = ()) -> Application:
    """`programs` are the archives of the Spec's, for one build."""
    files = list(_files(spec.files, spec.model_files))
    executables = sorted(file.key for file in files if file.path.stat().st_mode & 0o100)
    files += [File("programs", path.name, upload_of(path).sha256, path) for path in programs]
    return Application(tuple(files), tuple(executables), spec.env, spec.setup)


@cache
def _files(declared: tuple[Path, ...], models: tuple[Path, ...]) -> tuple[File, ...]:
    tops: dict[str, Path] = {}
    for name, path in [*((path.name, path) for path in declared), *_with_names(models)]:
        if not path.exists():
            raise InputError("no-such-file", f"There is no {path}.", "Check the path.")
        if not (other := tops.setdefault(name, path)).samefile(path):
            message = f"{other} and {path} would both be $FARM_FILES/{name}."
            raise InputError("bad-files", message, "Rename one, or name a folder that holds both.")
    found: dict[str, Path] = {}
    size = 0
    for name, path in (each for top in tops.items() for each in _walk(*top, ())):
        found[name], size = path, size + path.stat().st_size
        if size > MAX_BYTES or len(found) > MAX_FILES:
            message = f"`files` holds more than {MAX_BYTES // 10**9} GB or {MAX_FILES:,} files."
            raise InputError("files-too-large", message, "Name only what the board needs.")
    return tuple(File("files", name, upload_of(path).sha256, path) for name, path in found.items())


def _with_names(models: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Models that share a name keep the folders that tell them apart."""
    counts = Counter(model.name for model in models)
    for model in models:
        alike = os.path.commonpath([each for each in models if each.name == model.name])
        yield model.name if counts[model.name] == 1 else str(model.relative_to(alike)), model


def _walk(name: str, path: Path, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    """Links are followed. Hidden files stay behind: .git is large, and .env is secret."""
    if not name.isprintable():
        raise InputError("bad-files", f"The name {str(path)!r} cannot be printed.", "Rename it.")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(LFS_POINTER)) == LFS_POINTER:
                message = f"{path} is a Git LFS pointer, and not the file itself."
                raise InputError("bad-files", message, "Run `git lfs pull`.")
        yield name, path
    elif not path.is_dir():
        message = f"{path} is neither a file nor a folder. It may be a link that leads nowhere."
        raise InputError("bad-files", message, "Mend it, or remove it.")
    elif path.resolve() in above:
        message = f"{path} is a link to a folder that holds it."
        raise InputError("bad-files", message, "Remove the link.")
    else:
        for inner in sorted(path.iterdir()):
            if not inner.name.startswith(".") and inner.name != "__pycache__":
                yield from _walk(f"{name}/{inner.name}", inner, (*above, path.resolve()))
