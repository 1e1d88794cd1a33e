"""`programs/<torch>/<key>/` keeps a CMake project that was built against that torch's libtorch.

<torch> is the sha256 of torch's wheel, and <key> is the pin of the project's folder.
"""

from pathlib import Path

from farm.model.manifest import Manifest
from farm.store.builds import Store


def find(store: Store, build: Manifest, pin: str) -> Path | None:
    """The archive NAME-VERSION-linux_aarch64.tar.gz of what the project installs."""
    return None
