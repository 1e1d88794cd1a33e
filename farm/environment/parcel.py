"""An environment as the installer takes it: its files, what a board may lack, and a description."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from farm import kit
from farm.catalog import Catalog
from farm.destination import Destination
from farm.devices.workspace import Upload
from farm.errors import InputError
from farm.model.environment import Environment, File
from farm.model.lock import Locked
from farm.requirements import system
from farm.wheel_files import modules, project_and_version, read_metadata

_turn = threading.Lock()
_upload_of = cache(Upload.of)
_unpacked_bytes = cache(kit.unpacked_bytes)
_modules = cache(modules)


@dataclass(frozen=True)
class Parcel:
    facts: Mapping[str, Any]
    files: Mapping[str, Upload]  # Each under the key ROLE/NAME.

    @cached_property
    def description(self) -> dict[str, Any]:
        """The file bundle.json of a bundle and of a release."""
        room = {
            key: file.size if key.startswith("files/") else _unpacked_bytes(file.path)
            for key, file in self.files.items()
        }
        hashes = {key: file.sha256 for key, file in self.files.items()}
        return {**self.facts, "needs_bytes_for": room, "sha256": hashes}

    def adding(self, role: str, *files: Upload) -> "Parcel":
        return Parcel(self.facts, {**self.files, **{f"{role}/{f.name}": f for f in files}})


def upload_of(path: Path, name: str | None = None) -> Upload:
    """Each file is hashed once, however many boards it goes to."""
    with _turn:
        return _upload_of(path, name or path.name)


def parcel_of(
    environment: Environment, catalog: Catalog, pythons: Collection[str] | None
) -> Parcel:
    """`pythons` are those that the board has. None stands for its system's own."""
    python, machine, build = environment.python, environment.machine, environment.build
    require_intact(environment)
    wheels = environment.built_wheels
    packages = {each.project: str(each.version) for each in map(read_metadata, wheels)}
    facts: dict[str, Any] = {
        "schema": 1,
        **environment.description,
        "build": build.id if build else "wheels",
        "machine": machine,
        "packages": packages,
        "modules": [m for wheel in (*wheels, *_farms_own(environment)) for m in _modules(wheel)],
        "own": packages | _own_versions(environment),
        "asked": environment.asked,
        "requirements": [each.model_dump() for each in environment.lock],
    }
    if build:
        plan = build.plan
        facts |= plan.model_dump(include={"target", "jetpack", "cuda", "cuda_archs"})
        facts["l4t"] = catalog.l4t_versions(plan.target, plan.jetpack)
        if pythons is None:
            pythons = [catalog.target(plan.target, plan.jetpack).system_python]
    parcel = Parcel(facts, {file.key: _upload(file) for file in environment.files})
    if python not in (pythons or ()):
        parcel = parcel.adding("interpreter", upload_of(kit.interpreter_archive(python, machine)))
    return with_distutils(parcel, destination_of(environment))


def _own_versions(environment: Environment) -> dict[str, str]:
    """Of the requirements that are named by their place, and of the programs."""
    locked = {each.name: each.version for each in environment.lock if each.own}
    programs = (file.path for file in environment.files if file.role == "programs")
    return locked | dict(map(project_and_version, programs))


def _upload(file: File) -> Upload:
    return upload_of(file.path, Path(file.name).name)


def _farms_own(environment: Environment) -> list[Path]:
    """The lock's wheels that were compiled against its torch, or that check the board's system."""

    def is_own(locked: Locked) -> bool:
        if "-linux_" not in locked.path.name:
            return locked.version.endswith(system.LABEL)
        needs = read_metadata(locked.path).requirements
        return any(need.name == "torch" and str(need.specifier)[:2] == "==" for need in needs)

    return [each.path for each in environment.lock if is_own(each)]


def destination_of(environment: Environment) -> Destination:
    return Destination(environment.python, environment.machine, environment.glibc)


def with_distutils(parcel: Parcel, destination: Destination) -> Parcel:
    distutils = kit.distutils_wheel(destination)
    return parcel.adding("distutils", upload_of(distutils)) if distutils else parcel


def require_intact(environment: Environment) -> None:
    for file in environment.built:
        if not _is_intact(file):
            message = f"{file.path} is missing, or is not the file that was built."
            raise InputError("damaged-build", message, "Run its `farm build` with --rebuild.")
    for file in (each for each in environment.files if not _is_intact(each)):
        message = f"{file.path} has changed since the requirements were locked."
        raise InputError("hash-mismatch", message, "Run it again, or add --refresh.")


def _is_intact(file: File) -> bool:
    return file.path.is_file() and _upload(file).sha256 == file.sha256
