"""Ties each program to the release that it started with, or the libtorch that it was built for.

People reach a release through the link `current`, and that link moves.
"""

import os
import re
import shutil
import struct
from pathlib import Path

from .probe import ELF_MACHINES, MACHINE
from .releases import write

HOOK = "_farm_release"
HOOK_SOURCE = '''\
"""Keeps this process in the release that it started with, whatever `current` turns to."""

import fcntl, os, site, sys

_real = os.path.realpath(sys.prefix)
try:  # The installer removes no release on which this lock is held.
    fcntl.flock(os.open(os.path.dirname(_real), os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)
except OSError:
    pass


def _pinned(path, linked=sys.prefix):
    return _real + path[len(linked):] if (path + "/").startswith(linked + "/") else path


# A venv that extends this one has a prefix of its own, and is left alone.
if _pinned(__file__) != __file__:
    sys.path[:] = map(_pinned, sys.path)
    for _name in ("prefix", "exec_prefix", "executable", "_base_executable"):
        if hasattr(sys, _name):
            setattr(sys, _name, _pinned(getattr(sys, _name)))
    site.addsitedir(os.path.dirname(_pinned(__file__)))  # The paths of other .pth files, too.
'''
CMAKE_MARK = "# farm: "
CMAKE_START = f"""\
{CMAKE_MARK}a program gets the real path of this libtorch, and not that of the link `current`.
get_filename_component(_farm_here "${{CMAKE_CURRENT_LIST_DIR}}" REALPATH)
if(NOT _farm_here STREQUAL CMAKE_CURRENT_LIST_DIR)
  get_filename_component(_farm_root "${{_farm_here}}/../../.." ABSOLUTE)
  get_filename_component(_farm_all "${{_farm_root}}" DIRECTORY)
  get_cmake_property(_farm_names CACHE_VARIABLES)
  foreach(_farm_name IN LISTS _farm_names)  # The build folder may remember an earlier libtorch.
    string(FIND "${{${{_farm_name}}}}" "${{_farm_all}}/" _farm_at)
    if(_farm_at EQUAL 0)
      unset(${{_farm_name}} CACHE)
    endif()
  endforeach()
  list(INSERT CMAKE_PREFIX_PATH 0 "${{_farm_root}}")
  include("${{_farm_here}}/TorchConfig.cmake")
  return()
endif()
"""


def is_pinned(release: Path) -> bool:
    return any(release.glob(f"env/lib/*/site-packages/{HOOK}.py"))


def pin_python(release: Path) -> None:
    for packages in release.glob("env/lib/*/site-packages"):
        write(packages / f"{HOOK}.py", HOOK_SOURCE)
        write(packages / "0-farm.pth", f"import {HOOK}\n")  # Python reads these in order of name.


def pin_libtorch(folder: Path, place: Path) -> None:
    """Make CMake and pkg-config name `place`, the real path at which `folder` will lie."""
    for config in folder.glob("share/cmake/Torch/TorchConfig.cmake"):
        text = os.fsdecode(config.read_bytes())
        if not text.startswith(CMAKE_MARK):
            write(config, CMAKE_START + text)
    escaped = re.sub(r"""([\s'"\\#])""", r"\\\1", str(place / "lib/pkgconfig"))
    for config in folder.glob("lib/pkgconfig/*.pc"):
        write(config, os.fsdecode(config.read_bytes()).replace("${pcfiledir}", escaped))


def retire_libtorch(folder: Path) -> None:
    """Remove it, and leave libraries that stop a program which was built for it, and say why."""
    names = [path.name for path in folder.glob("lib/lib*.so*")]
    shutil.rmtree(str(folder))
    if names:
        (folder / "lib/pkgconfig").mkdir(parents=True)  # pkg-config's paths lead through it.
        notice = "This program was built for a libtorch that is no longer installed. Build it again"
        (folder / "lib/retired").write_bytes(_library_that_needs(notice))
        for name in names:
            (folder / "lib" / name).symlink_to("retired")


def _library_that_needs(name: str) -> bytes:
    """The smallest ELF library. The loader prints the name of the one that it cannot find."""
    strings = b"\0" + name.encode() + b"\0"
    dynamic, text = 64 + 3 * 56, 64 + 3 * 56 + 4 * 16  # Where each starts.
    size, machine = text + len(strings), ELF_MACHINES.get(MACHINE, 0)
    header = b"\x7fELF\2\1\1".ljust(16, b"\0")
    header += struct.pack("<HHIQQQIHHHHHH", 3, machine, 1, 0, 64, 0, 0, 64, 56, 3, 0, 0, 0)
    header += struct.pack("<IIQQQQQQ", 1, 6, 0, 0, 0, size, size, 1 << 16)  # PT_LOAD
    header += struct.pack("<IIQQQQQQ", 2, 6, dynamic, dynamic, dynamic, 64, 64, 8)  # PT_DYNAMIC
    header += struct.pack("<IIQQQQQQ", 0x6474E551, 6, 0, 0, 0, 0, 0, 16)  # PT_GNU_STACK
    # DT_NEEDED, DT_STRTAB, DT_SYMTAB and DT_NULL.
    return header + struct.pack("<8Q", 1, 1, 5, text, 6, text, 0, 0) + strings
