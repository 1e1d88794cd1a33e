"""The releases under one prefix: what each is, whether it is whole, and the two links to them.

PREFIX/current, PREFIX/previous     links into releases/
PREFIX/releases/farm-BUILD-.../     run, env/, files/, programs/, libtorch, python/ and, written
                                    last, bundle.json
PREFIX/farm-libtorch/SHA256/        each libtorch once, for all the releases that have it
PREFIX/farm-guard/                  the roll-out that is being watched, and the last one
"""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, List, Optional

DEFAULT_PREFIX = "~/farm-torch"
DESCRIPTION = "bundle.json"
UNLISTED = ".farm-"
LISTING = UNLISTED + "files.json"
UNHEALTHY = UNLISTED + "unhealthy"  # It marks a release that failed its watch and had to stay.
RELEASE_MARK = "farm-"  # It starts the name of every folder that the installer may remove.
LIBTORCHES = "farm-libtorch"
# An interpreter and distutils only stand in where the board lacks its own, so they do not count.
ROLES = ("wheels", "libtorch", "files", "programs")
SETTINGS = ("env", "setup", "executables")

Json = Dict[str, Any]
Links = List[Optional[str]]  # The names of the releases that are current and previous.


def id_of(description: Json) -> Optional[str]:
    """The environment's id. `sha256` has the hash of each file, under the key ROLE/NAME."""
    if "sha256" not in description:
        return None
    files = sorted(item for item in description["sha256"].items() if item[0].split("/")[0] in ROLES)
    parts = [files, description["python"], bool(description.get("system_site_packages"))]
    parts += [[key, description[key]] for key in SETTINGS if description.get(key)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def members(description: Json, role: str) -> List[str]:
    return [name for name in description.get("sha256", ()) if name.startswith(role + "/")]


def holds_application(description: Json) -> bool:
    files = members(description, "files") + members(description, "programs")
    return bool(files or any(map(description.get, SETTINGS)))


def read_json(path: Path) -> Json:
    try:
        return dict(json.loads(path.read_bytes().decode()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}


def write(path: Path, text: str, mode: Optional[int] = None) -> None:
    """Write the file in one step, so that nobody reads half of it."""
    fresh = path.with_name(f".{path.name}.new")
    fresh.write_bytes(os.fsencode(text))
    if mode:
        fresh.chmod(mode)
    fresh.replace(path)


def described(release: Path) -> Json:
    return read_json(release / DESCRIPTION)


def new_release(prefix: Path, description: Json) -> Path:
    (prefix / "releases").mkdir(exist_ok=True)
    start = f"{RELEASE_MARK}{description['build']}-"
    release = Path(tempfile.mkdtemp(prefix=start, dir=str(prefix / "releases")))
    release.chmod(0o755)
    return release


def list_files(folder: Path, with_bytecode: bool = False) -> None:
    """Record the size and time of each file, by which `damage` later sees a change."""
    listing, waiting = {}, [""]
    while waiting:
        inside = waiting.pop()
        for entry in os.scandir(f"{folder}/{inside}"):
            if not inside and entry.name.startswith(UNLISTED):
                continue
            if not entry.is_dir(follow_symlinks=False):
                listing[inside + entry.name] = _size_and_time(entry.path)
            elif with_bytecode or entry.name != "__pycache__":
                waiting.append(f"{inside}{entry.name}/")
    write(folder / LISTING, json.dumps(listing))


def changed_file(folder: Path) -> Optional[str]:
    listed = read_json(folder / LISTING).items()
    return next((name for name, was in listed if _size_and_time(f"{folder}/{name}") != was), None)


def _size_and_time(path: str) -> Optional[List[int]]:
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return [facts.st_size, facts.st_mtime_ns]


def damage(release: Path) -> Optional[str]:
    """What has happened to the release since it was installed, if anything."""
    description, libtorch = described(release), release / "libtorch"
    needed = ["env/bin/python"] + ["libtorch"] * len(members(description, "libtorch"))
    for name in [DESCRIPTION] * (not description) + needed:
        if not (release / name).exists() or name == DESCRIPTION:
            return f"{name} is gone"
    for folder, start in ((release, ""), (libtorch, "libtorch/")):
        changed = changed_file(folder)
        if changed:
            return f"{start}{changed} is gone or has changed"
    has = len(list(release.glob("env/lib/*/site-packages/*.dist-info")))
    had = len(members(description, "wheels"))
    return None if has == had else f"it has {has} packages, and was installed with {had}"


def summary(link: Path) -> Optional[Json]:
    """What farm.model.board.Install holds. A release that is gone is known by its name."""
    release = link.resolve()
    description = described(release)
    if "build" not in description and not (link.is_symlink() and _is_ours(release)):
        return None
    build = description.get("build") or release.name.split("-")[1]
    found = dict(description, build=build, environment=id_of(description), release=release.name)
    return dict(found, unhealthy=(release / UNHEALTHY).exists())


def _is_ours(release: Path) -> bool:
    return release.parent.name == "releases" and release.name.startswith(RELEASE_MARK)


def point(link: Path, target: str) -> None:
    """Change the link in one step, so that it is never absent."""
    fresh = link.with_name(f".{link.name}.new")
    with suppress(FileNotFoundError):
        fresh.unlink()
    fresh.symlink_to(target)
    fresh.replace(link)


def links(prefix: Path) -> Links:
    both = prefix / "current", prefix / "previous"
    return [link.resolve().name if link.exists() else None for link in both]


def switch(prefix: Path, wanted: Links) -> None:
    """Turn both links in a single step.

    While it lasts, `previous` leads through `current` to a link inside the release. So one rename
    moves both, and a kill at any moment leaves them true.
    """
    current, release, had = prefix / "current", f"releases/{wanted[0]}", links(prefix)
    if had[1] != wanted[1]:
        point(current / ".previous", f"../{had[1] or 'none'}")
        point(prefix / release / ".previous", f"../{wanted[1] or 'none'}")
        point(prefix / "previous", "current/.previous")
    point(current, release)
    settle(prefix)
    flush(prefix)


def flush(path: Path) -> None:
    """Robots lose power."""
    descriptor = os.open(str(path), os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def settle(prefix: Path) -> None:
    """End a switch: `previous` leads straight to its release again, if there is one."""
    previous = prefix / "previous"
    if previous.is_symlink() and os.readlink(str(previous)) == "current/.previous":
        if previous.exists():
            point(previous, f"releases/{previous.resolve().name}")
        else:
            previous.unlink()
