"""`compiled/<torch>/<key>/` keeps a wheel that a lock needed, compiled against that torch.

<torch> is the sha256 of torch's wheel, and <key> stands for the package's source and switches.
"""

import shutil
from pathlib import Path

from farm.files import linked_into, sha256, sha256_once, staged
from farm.model.environment import Environment
from farm.model.manifest import Manifest
from farm.store.builds import Store

RECORD = "record"  # The wheel's sha256, and the hash of the recipe that it was compiled by.


def folder(store: Store, build: Manifest) -> Path:
    torch = next((wheel.sha256 for wheel in build.wheels if wheel.name == "torch"), build.id)
    return store.root / "compiled" / torch


def wheels(store: Store, build: Manifest) -> dict[str, Path]:
    return files(store, build, "*.whl")


def files(store: Store, build: Manifest, pattern: str = "[!.]*.*") -> dict[str, Path]:
    """The wheels and the programs' archives, by their keys."""
    found = sorted(folder(store, build).glob(f"[!.]*/{pattern}"))
    return {file.parent.name: file for file in found if is_intact(file)}


def is_intact(file: Path) -> bool:
    """A damaged one is as good as none, since it can be compiled again."""
    return _record(file)[:1] == [sha256_once(file)]


def outdate(store: Store, environment: Environment) -> bool:
    """Whether a wheel of its lock has been compiled again since."""
    ours = wheels(store, environment.build).values() if environment.build else ()
    names, digests = {each.name for each in ours}, {_record(each)[0] for each in ours}
    return any(each.path.name in names and each.sha256 not in digests for each in environment.lock)


def recipe_of(wheel: Path) -> str:
    return _record(wheel)[-1]


def add(store: Store, build: Manifest, key: str, wheel: Path, recipe: str) -> Path:
    destination = folder(store, build) / key
    with staged(destination) as partial:
        linked_into(partial, [wheel])
        (partial / RECORD).write_text(f"{sha256(wheel)} {recipe}")
        shutil.rmtree(destination, ignore_errors=True)
    return destination / wheel.name


def _record(wheel: Path) -> list[str]:
    record = wheel.with_name(RECORD)
    return record.read_text(errors="replace").split() if record.exists() else []
