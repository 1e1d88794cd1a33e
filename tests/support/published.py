"""Real wheels from the package index, downloaded once."""

import subprocess
import sys

from farm.files import staged
from farm.paths import cache_dir

TEST_CACHE = cache_dir() / "tests"
GLIBC_TAGS = ("manylinux1", "manylinux2014", "manylinux_2_27", "manylinux_2_28")


def published_wheel(requirement, python, machine):
    """For example published_wheel("torch==2.6.0", "3.13", "aarch64")."""
    folder = TEST_CACHE / "wheels" / f"{requirement}-{python}-{machine}"
    if not folder.exists():
        with staged(folder) as partial:
            command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", partial]
            command += ["--only-binary=:all:", f"--python-version={python}", requirement]
            command += [f"--platform={tag}_{machine}" for tag in GLIBC_TAGS]
            subprocess.run(command, check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel
