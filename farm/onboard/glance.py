"""Says quickly what a board is and what it has installed, and changes nothing.

`glance.py SETTINGS` (JSON) answers with farm.model.board.BoardState, for each of `prefixes`. With
`after`, it first waits for the end of the installer that has this token, whose answer was lost,
and for the end of its watch.
With `thorough`, it looks at every file of the current release.
"""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from .probe import kind_of_board
from .releases import Json, damage, summary
from .rollouts import is_locked, latest, pending


def is_running(token: str) -> bool:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"attempt={token}".encode() in (process / "cmdline").read_bytes():
                return True
    return False


def look(typed: str, thorough: bool, settled: bool = False) -> Json:
    prefix = Path.home() / os.path.expanduser(typed)  # noqa: PTH111
    while settled and pending(prefix) and is_locked(prefix):
        time.sleep(0.2)
    while True:  # A guard may turn the links while they are being read.
        rollout, found = latest(prefix), _releases(prefix, thorough)
        if latest(prefix) == rollout:
            return dict(found, rollout=rollout)


def _releases(prefix: Path, thorough: bool) -> Json:
    current = summary(prefix / "current")
    if current and thorough:
        current["damage"] = damage((prefix / "current").resolve())
    return {
        "path": str(prefix),
        "disk": next(path for path in [prefix, *prefix.parents] if path.exists()).stat().st_dev,
        "current": current,
        "previous": summary(prefix / "previous"),
    }


if __name__ == "__main__":
    settings = json.loads(sys.argv[1])
    while settings["after"] and is_running(settings["after"]):
        time.sleep(0.2)
    how = settings["thorough"], bool(settings["after"])
    prefixes = [look(each, *how) for each in settings["prefixes"]]
    print("\n@farm " + json.dumps(dict(kind_of_board(), prefixes=prefixes)))
