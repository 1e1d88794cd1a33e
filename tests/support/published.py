"""Real wheels from the package index, downloaded once."""

import subprocess
import sys

from filelock import FileLock

from farm.files import staged
from farm.paths import cache_dir

TEST_CACHE = cache_dir() / "tests"
GLIBC_TAGS = ("manylinux1", "manylinux2014", *(f"manylinux_2_{minor}" for minor in (25, 27, 28)))


def published_wheel(requirement, python, machine):
    """For example published_wheel("torch==2.6.0", "3.13", "aarch64")."""
    folder = TEST_CACHE / "wheels" / f"{requirement}-{python}-{machine}"
    command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
    command += [f"--python-version={python}", requirement]
    command += [f"--platform={tag}_{machine}" for tag in GLIBC_TAGS]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with staged(folder) as partial:
                subprocess.run([*command, "-d", partial], check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel
