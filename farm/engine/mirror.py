"""The Debian mirror that this machine uses."""

import os
import shutil
import subprocess
from functools import cache

_MAIN_ARCHIVE = "http://ftp.debian.org/debian"
_FIND = ("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")


@cache
def debian_mirror() -> str:
    """FARM_DEBIAN_MIRROR, else apt's own Debian mirror, else Debian's main archive."""
    if chosen := os.environ.get("FARM_DEBIAN_MIRROR"):
        return chosen.rstrip("/")
    if shutil.which("apt-get"):
        for uri in subprocess.run(_FIND, capture_output=True, text=True).stdout.split():
            if uri.startswith("http") and uri.rstrip("/").endswith("/debian"):
                return uri.rstrip("/")
    return _MAIN_ARCHIVE
