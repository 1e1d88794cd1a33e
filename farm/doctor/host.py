"""Whether this machine can build, and reach boards."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from farm.catalog import Catalog
from farm.devices import inventory
from farm.devices.identity import declared_target
from farm.doctor.advice import Advice, fault, fine
from farm.engine.builder import ENGINE_FAULTS, START_ENGINE, find_builder
from farm.engine.checks import check_builder
from farm.errors import InputError, LabError
from farm.model.check import Check
from farm.model.recipe import Needs
from farm.paths import cache_dir

# Each program, its Debian package, and what it is for.
PROGRAMS = (
    ("git", "git", "fetches PyTorch's source"),
    ("gpg", "gnupg", "checks the key of NVIDIA's apt repository"),
    ("ssh", "openssh-client", "reads the SSH settings of boards"),
)


def examine(
    catalog: Catalog, needs: Needs, builder: str | None, store: Path, boards: Path | None
) -> list[Check]:
    return [
        *_builder(builder, needs),
        *(_program(*each) for each in PROGRAMS),
        _folder("store", store, "FARM_STORE"),
        _folder("cache", cache_dir(), "FARM_CACHE"),
        *_inventory(catalog, boards),
    ]


def _builder(name: str | None, needs: Needs) -> list[Check]:
    try:
        return check_builder(find_builder(name), needs)
    except LabError as error:
        return [fault("buildx" if error.code == "no-buildx" else "engine", error)]
    except ENGINE_FAULTS as error:
        return [Check(name="engine", ok=False, found=f"Docker failed: {error}", fix=START_ENGINE)]


def _program(name: str, package: str, purpose: str) -> Check:
    if path := shutil.which(name):
        return fine(name, path)
    found = f"{name}, which {purpose}, is not installed"
    return Check(name=name, ok=False, found=found, fix=f"Install the package {package}.")


def _folder(name: str, path: Path, variable: str) -> Check:
    nearest = next(each for each in (path, *path.parents) if os.access(each, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return fine(name, f"{path}, with {shutil.disk_usage(nearest).free / 1e9:.0f} GB free")
    fix = f"Set {variable} to a folder that you can write to."
    return Check(name=name, ok=False, found=f"{path} cannot be written", fix=fix)


def _inventory(catalog: Catalog, path: Path | None) -> Iterator[Check]:
    if not (path or inventory.DEFAULT_PATH.exists()):
        fix = f"Add your boards with {inventory.ADD}, or run `farm emulator up`."
        yield Advice(name="inventory", found="there is no inventory.yaml here", fix=fix)
        return
    try:
        count = len(inventory.load(path, partial(declared_target, catalog)))
    except InputError as error:
        yield fault("inventory", error)
    else:
        listed = f"{count} board{'' if count == 1 else 's'}"
        yield fine("inventory", f"{path or inventory.DEFAULT_PATH} lists {listed}")
