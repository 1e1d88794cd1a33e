"""`wheels/<sha256>/` keeps each wheel of a validated lock, so that it can be shipped again.

An index may drop a file, and a wheel that was made from a folder or an sdist is in no index at all.
"""

import os
import shutil
from pathlib import Path

from farm.files import sha256_once, staged
from farm.model.lock import Lock
from farm.store.builds import Store


def keep(store: Store, lock: Lock) -> None:
    for locked in lock:
        path = store.root / "wheels" / locked.sha256 / locked.path.name
        if not (path.exists() and sha256_once(path) == locked.sha256):
            with staged(path) as partial:  # Not a link: the user may write over their own wheel.
                shutil.copyfile(locked.path, partial)
        os.utime(path.parent)  # `farm clean` leaves what was used lately.


def add(store: Store, wheel: Path, digest: str) -> None:
    """Move in a wheel that has been checked, and that lies on the store's disk."""
    (folder := store.root / "wheels" / digest).mkdir(parents=True, exist_ok=True)
    wheel.replace(folder / wheel.name)


def intact(store: Store, digest: str) -> Path | None:
    path = next((store.root / "wheels" / digest).glob("[!.]*.whl"), None)
    return path if path and sha256_once(path) == digest else None


def find(store: Store, lock: Lock) -> Lock | None:
    """The same lock with the path of each wheel, if the store has every one of them intact."""
    found = []
    for locked in lock:
        if not (path := intact(store, locked.sha256)):
            return None
        found.append(locked.model_copy(update={"path": path}))
    return tuple(found)
