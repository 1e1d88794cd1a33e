"""What a board keeps of its roll-outs: the one that is not yet confirmed, and the last one.

A roll-out has the keys of farm.model.rollout.Watch, the links `before` and `after` it, and the
`service` with the user's lines.
"""

import fcntl
import json
import os
from pathlib import Path
from typing import Optional

from .releases import Json, flush, read_json

FOLDER = "farm-guard"
PENDING = FOLDER + "/pending.json"  # While it exists, the links may have to be turned back.
LAST = FOLDER + "/last.json"


def lock(prefix: Path, how: int = fcntl.LOCK_EX) -> int:
    """Whoever switches or watches holds this lock. Returns its descriptor."""
    descriptor = os.open(str(prefix / FOLDER), os.O_RDONLY)
    fcntl.flock(descriptor, how)
    return descriptor


def is_locked(prefix: Path) -> bool:
    try:
        os.close(lock(prefix, fcntl.LOCK_SH | fcntl.LOCK_NB))
    except BlockingIOError:
        return True
    return False


def save(path: Path, rollout: Json) -> None:
    """Unlike releases.write, it flushes before and after the rename, to outlast a power cut."""
    fresh = path.with_suffix(".new")
    fresh.write_text(json.dumps(rollout))
    flush(fresh)
    fresh.replace(path)
    flush(path.parent)


def pending(prefix: Path) -> Json:
    """A guard writes LAST before it removes PENDING, and may have been killed between the two."""
    found = read_json(prefix / PENDING)
    return {} if found.get("id") == read_json(prefix / LAST).get("id") else found


def public(rollout: Json) -> Json:
    """The user's lines may hold a token, so they stay on the board."""
    return {key: value for key, value in rollout.items() if key != "service"}


def is_a_rollback(rollout: Json) -> bool:
    return list(rollout["after"]) == list(reversed(rollout["before"]))


def has_undone_an_install(rollout: Json, current: Optional[str]) -> bool:
    """For a rollback that had to wait for `rollout`, and must not then go back a second time."""
    return bool(rollout and current == rollout["before"][0] and not is_a_rollback(rollout))


def latest(prefix: Path) -> Optional[Json]:
    found = pending(prefix)
    if not found:
        return read_json(prefix / LAST) or None
    if is_locked(prefix):
        return dict(public(found), state="watching")
    return dict(public(found), state="cut-short") if pending(prefix) else read_json(prefix / LAST)
