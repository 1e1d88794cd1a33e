"""`wheels/<sha256>/` keeps each wheel of a validated lock, so that it can be shipped again.

An index may drop a file, and a wheel that was made from a folder or an sdist is in no index at all.
"""

import os
import shutil
from functools import cache
from pathlib import Path

from farm.files import sha256, staged
from farm.model.lock import Lock
from farm.store.builds import Store

_sha256 = cache(sha256)


def keep(store: Store, lock: Lock) -> None:
    for locked in lock:
        path = store.root / "wheels" / locked.sha256 / locked.path.name
        if not (path.exists() and _sha256(path) == locked.sha256):
            with staged(path) as partial:  # Not a link: the user may write over their own wheel.
                shutil.copyfile(locked.path, partial)
            _sha256.cache_clear()
        os.utime(path.parent)  # `farm clean` leaves what was used lately.


def add(store: Store, wheel: Path, digest: str) -> None:
    """Move in a wheel that has been checked, and that lies on the store's disk."""
    (folder := store.root / "wheels" / digest).mkdir(parents=True, exist_ok=True)
    wheel.replace(folder / wheel.name)
    _sha256.cache_clear()


def intact(store: Store, digest: str) -> Path | None:
    path = next((store.root / "wheels" / digest).glob("[!.]*.whl"), None)
    return path if path and _sha256(path) == digest else None


def find(store: Store, lock: Lock) -> Lock | None:
    """The same lock with the path of each wheel, if the store has every one of them intact."""
    found = []
    for locked in lock:
        if not (path := intact(store, locked.sha256)):
            return None
        found.append(locked.model_copy(update={"path": path}))
    return tuple(found)
