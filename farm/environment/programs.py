"""A board's programs: the user's CMake projects, and their archives in the store."""

import posixpath
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from farm.catalog.switches import key_of
from farm.errors import InputError
from farm.model.manifest import Manifest
from farm.model.spec import Spec
from farm.sources import cmake, folders
from farm.store import Store, programs


@dataclass(frozen=True)
class Program:
    folder: Path
    name: str
    switches: Mapping[str, str]

    def key(self, build: Manifest) -> str:
        return programs.key(build, self.name, folders.pin(self.folder), self.switches)


def archives(store: Store, build: Manifest, spec: Spec) -> dict[Path, Path | None]:
    """By their folders, with None for one that is not built yet. It needs no engine or network."""
    wanted = declared(spec)
    if wanted and not build.libtorch:
        raise InputError(
            "no-libtorch",
            f"Build {build.id} has no libtorch archive, so the program {wanted[0].name} cannot be "
            "built for it. Its torch wheel lacks libtorch, or takes libraries from other wheels.",
            "Take another torch wheel, or let farm compile torch.",
        )
    found = {each.folder: programs.find(store, build, each.key(build)) for each in wanted}
    _require_apart({folder: archive for folder, archive in found.items() if archive})
    return found


def declared(spec: Spec) -> list[Program]:
    """Raises whatever is wrong with them and can be seen without a build."""
    found: dict[str, Program] = {}
    for folder in spec.programs:
        name = cmake.name_of(folder)
        prefix = key_of(name, "")
        switches = {
            key.removeprefix(prefix): value
            for key, value in spec.switches or ()
            if key.startswith(prefix)
        }
        cmake.require_project(folder, has_apt_packages="APT_PACKAGES" in switches)
        if name.lower() in ("", "torch"):
            message = (
                f"A program takes its name from its folder, and {folder.name!r} cannot be one."
            )
            raise InputError("bad-program", message, "Rename the folder.")
        if prefix in found:
            message = f"{found[prefix].folder} and {folder} are both the program {name}."
            raise InputError("duplicate-program", message, "Rename one of the folders.")
        found[prefix] = Program(folder, name, switches)
    return list(found.values())


def _require_apart(built: Mapping[Path, Path]) -> None:
    """All are unpacked into one folder, so they may share folders and nothing else."""
    owners: dict[str, tuple[Path, bool]] = {}
    for folder, archive in built.items() if len(built) > 1 else ():
        with tarfile.open(archive) as tar:
            for member in tar:
                path = posixpath.normpath(member.name)
                owner, is_folder = owners.setdefault(path, (folder, member.isdir()))
                if owner != folder and not (is_folder and member.isdir()):
                    raise InputError(
                        "duplicate-program",
                        f"The programs {owner} and {folder} both install {path}.",
                        "Give it another name or DESTINATION in one of them.",
                    )
