"""Package builds: `packages/<id>/` holds one wheel, which the builds that use it link to."""

import shutil
from pathlib import Path

from farm.files import linked_into, sha256, staged
from farm.holds import hold, unheld
from farm.store.builds import Store

DIGEST = "sha256"


def folder(store: Store, package_id: str) -> Path:
    return store.root / "packages" / package_id


def find(store: Store, package_id: str) -> Path | None:
    """A damaged one is as good as none, since it can be built again."""
    hold(store.hold_path(package_id))
    wheel = next(folder(store, package_id).glob("*.whl"), None)
    record = folder(store, package_id) / DIGEST
    return wheel if wheel and record.exists() and record.read_text() == sha256(wheel) else None


def add(store: Store, package_id: str, wheel: Path) -> Path:
    hold(store.hold_path(package_id))
    destination = folder(store, package_id)
    with store.lock(f"package-{package_id}"), staged(destination) as partial:
        linked_into(partial, [wheel])
        (partial / DIGEST).write_text(sha256(wheel))
        shutil.rmtree(destination, ignore_errors=True)
    return destination / wheel.name


def remove_stack(store: Store, prefix: str) -> str:
    """With those of its packages that no other build has."""
    before = _in_stacks(store)
    build_id = store.remove(prefix)
    for package_id in before - _in_stacks(store):
        with unheld(store.hold_path(package_id)) as is_free:
            if is_free:
                shutil.rmtree(folder(store, package_id), ignore_errors=True)
    return build_id


def _in_stacks(store: Store) -> set[str]:
    return {each for build in store.builds() for each in build.package_builds.values()}
