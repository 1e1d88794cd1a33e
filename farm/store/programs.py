"""`compiled/<torch>/<key>/` also keeps a CMake project that was built against that libtorch."""

import json
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from farm.model.manifest import Manifest
from farm.store import compiled
from farm.store.builds import Store

ARCHIVES = "*-linux_aarch64.tar.gz"


def key(build: Manifest, name: str, pin: str, switches: Mapping[str, str]) -> str:
    """One torch wheel can serve several platforms and GPUs, so they are part of the key."""
    system = build.plan.model_dump(include={"platform", "base_image", "compiler", "cuda_archs"})
    decisive = json.dumps([system, name, pin, dict(switches)], sort_keys=True)
    return sha256(decisive.encode()).hexdigest()[:12]


def find(store: Store, build: Manifest, key: str) -> Path | None:
    """The archive NAME-VERSION-linux_aarch64.tar.gz of what the project installs."""
    found = (compiled.folder(store, build) / key).glob(ARCHIVES)
    return next(filter(compiled.is_intact, found), None)


def add(store: Store, build: Manifest, key: str, archive: Path) -> Path:
    return compiled.add(store, build, key, archive, recipe=key)
