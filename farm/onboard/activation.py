"""Installs a release into a prefix, or returns to the previous one."""

import fcntl
import json
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from typing import Callable, List, Optional, Tuple

from .fit import require_fit, require_room, survey
from .guarding import Guard
from .probe import kind_of_board
from .processes import BAD_INPUT, BOARD_FAULT, Failure, run, say
from .pruning import adopt, prune
from .releases import (
    DESCRIPTION,
    UNHEALTHY,
    Json,
    Links,
    damage,
    described,
    id_of,
    links,
    list_files,
    new_release,
    settle,
    summary,
    switch,
    write,
)
from .rollouts import has_undone_an_install, pending
from .staging import check, stage, trial_of
from .unpacked import SPARE_BYTES, Shelf
from .unpacking import Files

SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
OWN_SHELF = "farm-unpacked"  # In the prefix, when there is no upload cache on the same disk.


def claim(prefix: Path, guard: Guard) -> None:
    """Take the prefix's lock until this process ends, and clear up after any that was killed."""
    for link in (prefix / "current", prefix / "previous"):
        if link.exists() and not link.is_symlink():
            message = f"{link} is not farm's, and an install would replace it."
            raise Failure(BAD_INPUT, "bad-prefix", message, "Give another --prefix.")
    (prefix / "releases").mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(str(prefix / "releases"), os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        message = f"Another install into {prefix} is running."
        raise Failure(BOARD_FAULT, "board-busy", message, "Wait for it to end.") from None
    guard.take_over()
    settle(prefix)
    for link in (prefix / "current", prefix / "previous"):
        adopt(link.resolve())
    prune(prefix)


def works(release: Path, has_gpu: bool) -> bool:
    try:
        check(release, described(release), trial_of(described(release), has_gpu))
    except (OSError, KeyError, Failure):
        return False
    return True


def activate(prefix: Path, wanted: Links, guard: Guard, needs_disk: bool = True) -> Optional[Json]:
    """Returns the result of the roll-out, if there is a service to guard."""
    if guard.service:
        return guard.roll_out(wanted, needs_disk)
    for number in SIGNALS:  # From here on, the answer must say that the board has changed.
        signal.signal(number, signal.SIG_IGN)
    switch(prefix, wanted)
    return None


def answer(
    now: Optional[Json], had: Optional[Json], changed: bool, rollout: Optional[Json] = None
) -> Json:
    """`now` and `changed` say what was tried. `rollout` says whether it was kept."""
    return {"now": now, "had": had, "changed": changed, "rollout": rollout}


def install(
    prefix: Path,
    description: Json,
    fetch: Optional[Callable[[Path, List[str]], Files]],
    home: str,
    guard: Guard,
    cache: Optional[str] = None,
    needs: Optional[Json] = None,
    dry_run: bool = False,
) -> Json:
    """`fetch` provides the files that it is asked for, and may use the folder that it is given.

    Without it, the answer says what the board `needs`, and the next call can be given that.
    """
    say("checking this board")
    board, current = kind_of_board(), prefix / "current"
    require_fit(description, board)
    if not dry_run:
        claim(prefix, guard)
    had = summary(current)
    if description["system_site_packages"] is None:  # Nothing was said, so the board's stays.
        description["system_site_packages"] = bool(had and had.get("system_site_packages"))
    wanted = dict(description, environment=id_of(description))
    is_same = had and had["environment"] == wanted["environment"]
    if had and is_same and not damage(current) and (dry_run or works(current, board["gpu"])):
        if had["build"] != description["build"] and not dry_run:  # Two builds, the same files.
            write(current / DESCRIPTION, json.dumps(dict(description, serial=had.get("serial", 0))))
        return answer(wanted, had, False, None if dry_run else _confirm(prefix, guard))
    if dry_run:
        return answer(wanted, had, True)
    shelf = Shelf(Path(cache) if cache else prefix / OWN_SHELF, description)
    needs = needs or survey(shelf, description)
    if not fetch:
        return dict(answer(wanted, had, True), needs=needs)

    require_room(prefix, needs["needs_bytes"])
    others = filter(None, (had, summary(prefix / "previous")))
    serial = 1 + max((each.get("serial", 0) for each in others), default=0)
    try:
        release = new_release(prefix, description)
        python = board["pythons"].get(description["python"])
        files = fetch(release / "sent", needs["lacking"])
        stage(release, description, shelf, files, python, home)
        shutil.rmtree(str(release / "sent"), ignore_errors=True)
        say("trying it")
        check(release, description, trial_of(description, board["gpu"]))
        list_files(release)
        write(release / DESCRIPTION, json.dumps(dict(description, serial=serial)))
        # Robots lose power.
        run("Writing to the disk", "sync", "--file-system", release, blames_files=False)
        # A release that is broken, or is only being repaired, must not push out `previous`.
        old, older = links(prefix)
        is_unfit = not old or (current / UNHEALTHY).exists()
        keeps = is_unfit or (older and (is_same or _is_broken(current, release, board)))
        rollout = activate(prefix, [release.name, older if keeps else old], guard)
    finally:
        shelf.trim(SPARE_BYTES if cache else 0)
        prune(prefix)
    done = answer(wanted, had, True, rollout)
    return done if rollout else dict(done, previous=summary(prefix / "previous"))


def _confirm(prefix: Path, guard: Guard) -> Optional[Json]:
    """The board has the release already, but its service may not be running."""
    if guard.service:
        return guard.roll_out(links(prefix))
    with suppress(FileNotFoundError):
        (prefix / "current" / UNHEALTHY).unlink()
    return None


def _is_broken(current: Path, checked: Path, board: Json) -> bool:
    """A whole release works if it starts the same torch in the same way as one that just has."""
    keys = ("build", "system_site_packages", "env", "setup")
    old, new = described(current), described(checked)
    is_alike = all(old.get(key) == new.get(key) for key in keys) and not damage(current)
    return not (is_alike or works(current, board["gpu"]))


def roll_back(prefix: Path, guard: Guard, only_from: str = "", dry_run: bool = False) -> Json:
    """The two links change places, once the previous release has been seen to work."""
    current, previous = prefix / "current", prefix / "previous"
    had, other = summary(current), summary(previous)
    if previous.exists() and not dry_run:
        unconfirmed = pending(prefix)
        claim(prefix, guard)
        if has_undone_an_install(unconfirmed, links(prefix)[0]):
            return answer(summary(current), had, summary(current) != had)
        had, other = summary(current), summary(previous)

    def is_named(found: Optional[Json]) -> bool:
        ids = (found["build"], found["environment"] or "") if found else ()
        return any(each.startswith(only_from.lower()) for each in ids)

    # Two releases can share a build. Then only the later of them is the one to leave.
    if only_from and (not is_named(had) or (is_named(other) and _age(previous) > _age(current))):
        return answer(had, had, False)
    if not described(previous) or previous.resolve() == current.resolve():
        message = f"There is no previous install in {prefix}."
        raise Failure(BAD_INPUT, "no-previous", message, "Install a build with --build ID.")
    if dry_run:
        return answer(other, had, True)
    check(previous, described(previous), trial_of(described(previous), has_gpu=False))
    old, older = links(prefix)
    return answer(other, had, True, activate(prefix, [older, old or older], guard, False))


def _age(release: Path) -> Tuple[float, float]:
    """Greater for a later install. A robot's clock is only trusted where there is no count."""
    if not described(release):
        return (float("inf"), 0) if release.name == "current" else (-1, 0)
    return described(release).get("serial", 0), (release / DESCRIPTION).stat().st_mtime
