"""What is released of a build: its own files, intact, and the wheels that they need."""

from collections.abc import Iterable
from pathlib import Path

from farm import kit
from farm.catalog import Catalog
from farm.errors import InputError
from farm.files import sha256
from farm.model.manifest import Manifest
from farm.model.target import Target
from farm.store import Store, results


def is_validated(store: Store, manifest: Manifest) -> bool:
    """A board without a GPU proves a build only if the build has no CUDA."""
    standing = results.standing(store, manifest)
    return standing == "passed" or (standing == "partial" and not manifest.plan.cuda_archs)


def why_unvalidated(store: Store, manifest: Manifest) -> str:
    return {
        "failed": "it failed validation",
        "partial": "it has passed only on boards without a GPU",
    }.get(results.standing(store, manifest), "no board has passed every suite with it")


def require_intact(manifest: Manifest) -> None:
    for artifact in manifest.artifacts:
        if not artifact.path.is_file() or sha256(artifact.path) != artifact.sha256:
            message = f"{artifact.path} is missing, or is not the file that was built."
            raise InputError("damaged-build", message, "Run its `farm build` with --rebuild.")


def target_of(catalog: Catalog, manifest: Manifest) -> Target:
    return catalog.target(manifest.plan.target, manifest.plan.jetpack, manifest.plan.python)


def destination(catalog: Catalog, manifest: Manifest) -> kit.Destination:
    machine = "x86_64" if manifest.wheels[0].path.stem.endswith("x86_64") else "aarch64"
    return kit.Destination(manifest.plan.python, machine, target_of(catalog, manifest).glibc)


def dependencies(catalog: Catalog, manifest: Manifest, extra: Iterable[str] = ()) -> list[Path]:
    wheels = [wheel.path for wheel in manifest.wheels]
    return kit.dependencies(wheels, destination(catalog, manifest), extra)
