"""`wheels/<sha256>/` keeps each wheel of a validated lock, so that it can be shipped again.

An index may drop a file, and a wheel that was made from a folder or an sdist is in no index at all.
"""

import os
import shutil
from functools import cache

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


def find(store: Store, lock: Lock) -> Lock | None:
    """The same lock with the path of each wheel, if the store has every one of them intact."""
    found = []
    for locked in lock:
        path = next((store.root / "wheels" / locked.sha256).glob("[!.]*.whl"), None)
        if not path or _sha256(path) != locked.sha256:
            return None
        found.append(locked.model_copy(update={"path": path}))
    return tuple(found)
