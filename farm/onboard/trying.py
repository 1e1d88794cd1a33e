"""Stages a release that lasts for one run, for a validation or a shell."""

import os
import shutil
from pathlib import Path
from typing import Dict, Optional

from .fit import survey
from .launching import FOREIGN_TORCH, SETUP_FAILED
from .processes import Failure, say
from .releases import (
    Json,
    members,
    new_release,
    point,
)
from .staging import add_wheels, check, stage
from .unpacked import SPARE_BYTES, Shelf


def prepare(_: Path, description: Json, cache: str) -> Json:
    return survey(Shelf(Path(cache), description), description)


def try_out(
    prefix: Path,
    description: Json,
    files: Dict[str, str],
    python: Optional[str],
    has_gpu: Optional[bool],
    home: str,
    cache: str,
) -> Json:
    """For validation: stage and check as `install` does, and then add the tests' own tools.

    A failed import stops nothing, since the suites tell better whose fault it is. A shell gives no
    `has_gpu`, and gets no check.
    """
    release, shelf, failed = new_release(prefix, description), Shelf(Path(cache), description), None
    paths = {name: Path(path) for name, path in files.items()}
    try:
        stage(release, description, shelf, paths, python, home, lasts=False)
        if description.get("extends"):
            _extend(release, description["extends"])
        try:
            if has_gpu is not None:
                say("trying it")
                check(release, description, has_gpu)
        except Failure as failure:
            if failure.error["code"] in (SETUP_FAILED, FOREIGN_TORCH):
                raise
            failed = failure.answer
        add_wheels(release, description, shelf, "tools")
    finally:
        shelf.trim(SPARE_BYTES)
    for name in members(description, "suites"):
        shutil.unpack_archive(files[name], str(prefix), "zip")
    return {"release": str(release), "failed_check": failed}


def _extend(release: Path, packages: str) -> None:
    """Only root may change a container's environment, so the tools go into one that extends it."""
    hook = next(release.glob("env/lib/*/site-packages")) / "image.pth"
    hook.write_text(f"import site; site.addsitedir({packages!r})\n")
    if "FARM_RELEASE" in os.environ:
        point(release / "run", os.environ["FARM_RELEASE"] + "/run")
