"""Makes a wheel of a pure-Python project here, where no compiler is for the board."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from farm.errors import InputError
from farm.kit.tools import ToolFailed, cached, uv
from farm.model.recipe import Source
from farm.sources import project, trees

# The time that a zip archive starts at, so that every machine makes the same bytes.
BUILD_ENVIRONMENT = {"SOURCE_DATE_EPOCH": "315532800", "CC": "false", "CXX": "false"}


def wheel_of(source: Source, called: str) -> Path:
    """`called` is how `--with` would name it."""
    pinned = trees.pin("project", source)

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="farm-") as scratch:
            tree = trees.lay_out(source, pinned, Path(scratch))
            _build(shutil.copytree(tree, Path(scratch, "copy"), symlinks=True), called, folder)

    name = f"made/{pinned.pin}-{source.subdirectory.replace('/', '-')}"
    return next(cached(name, make).glob("*.whl"))


def _build(tree: Path, called: str, folder: Path) -> None:
    needs_compiling = InputError(
        "needs-compiling",
        f"{called} has no wheel for the board, and needs compiling.",
        f"Make it part of the build: add `--with {shlex.quote(called)}` to your `farm build`.",
    )
    if "torch" in project.read(tree, called).needs and project.files_with(tree, *project.COMPILED):
        raise needs_compiling  # Trying would first fetch PyPI's torch.
    try:
        options = ["--wheel", "--no-python-downloads", f"--python={sys.executable}"]
        uv("build", *options, f"--out-dir={folder}", str(tree), env=BUILD_ENVIRONMENT)
    except ToolFailed as error:
        if project.files_with(tree, *project.COMPILED):
            raise needs_compiling from error
        message = f"No wheel could be made of {called}: {error}"
        raise InputError("bad-requirements", message, needs_compiling.fix) from error
    if not any(folder.glob("*-none-any.whl")):
        raise needs_compiling
