"""What a CMake project's files say of it, read without running CMake."""

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from farm.errors import InputError
from farm.sources import folders

LISTS = "CMakeLists.txt"
# A project can also install through a macro from elsewhere, as ROS's packages do.
_MAY_INSTALL = re.compile(r"(?im)^[^#\n]*(install|\b(include\s*\(|ament_|catkin_))")


def name_of(folder: Path) -> str:
    """It has no dash, which separates the parts of an archive's name."""
    return re.sub(r"[^A-Za-z0-9]+", "_", folder.name).strip("_")


def switch_prefixes(programs: Iterable[Path]) -> tuple[str, ...]:
    """What the switches of these programs start with."""
    return tuple(f"{canonicalize_name(name_of(folder))}:" for folder in programs)


def require_project(folder: Path, has_apt_packages: bool) -> None:
    if not (folder / LISTS).is_file():
        problem = f"has no {LISTS}" if folder.is_dir() else "is not a folder"
        fix = "Under `programs`, name the top folder of a CMake project."
        raise InputError("not-a-project", f"The program {folder} {problem}.", fix)
    scripts = (path for path in folders.files(folder) if path.name.endswith((LISTS, ".cmake")))
    texts = (path.read_text(encoding="utf-8", errors="replace") for path in scripts)
    if not (has_apt_packages or any(map(_MAY_INSTALL.search, texts))):
        raise InputError(
            "bad-program",
            f"The program {folder} installs nothing.",
            f"Add a line such as `install(TARGETS NAME DESTINATION bin)` to its {LISTS}.",
        )
