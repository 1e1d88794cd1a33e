"""Stages a release that lasts for one run, for a validation or a shell."""

import os
import shutil
from pathlib import Path
from typing import Dict, Optional

from .fit import survey
from .releases import (
    Json,
    members,
    new_release,
    point,
)
from .staging import add_wheels, check, stage
from .unpacked import SPARE_BYTES, Shelf


def prepare(_: Path, description: Json, cache: str) -> Json:
    return survey(Shelf(Path(cache), description, lasts=False), description)


def try_out(
    prefix: Path,
    description: Json,
    files: Dict[str, str],
    python: Optional[str],
    home: str,
    cache: str,
) -> Json:
    """Stage as `install` does. The tests' own tools go into `tools/`, out of Python's sight.

    The rest of an install's check is left to worker.py, which has to import torch anyway.
    """
    release, shelf = new_release(prefix, description), Shelf(Path(cache), description, lasts=False)
    paths = {name: Path(path) for name, path in files.items()}
    try:
        stage(release, description, shelf, paths, python, home)
        tools = members(description, "tools")
        add_wheels(release / "tools", tools, shelf, release / "env/bin/python")
    finally:
        shelf.trim(SPARE_BYTES)
    if description.get("extends"):
        _extend(release, description["extends"])
    for name in members(description, "suites"):  # A shell has none, and may be needed to debug.
        check(release, description, trial="")
        shutil.unpack_archive(files[name], str(prefix), "zip")
    return {"release": str(release)}


def _extend(release: Path, packages: str) -> None:
    """Only root may change a container's environment, so the tools go into one that extends it."""
    hook = next(release.glob("env/lib/*/site-packages")) / "image.pth"
    hook.write_text(f"import site; site.addsitedir({packages!r})\n")
    if "FARM_RELEASE" in os.environ:
        point(release / "run", os.environ["FARM_RELEASE"] + "/run")
