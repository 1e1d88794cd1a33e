"""The releases under one prefix: what each is, whether it is whole, and the two links to them.

PREFIX/current, PREFIX/previous     links into releases/
PREFIX/releases/farm-BUILD-.../     run, env/, files/, programs/, libtorch, python/ and, written
                                    last, bundle.json
PREFIX/farm-libtorch/SHA256/        each libtorch once, for all the releases that have it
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
RELEASE_MARK = "farm-"  # It starts the name of every folder that the installer may remove.
LIBTORCHES = "farm-libtorch"
# An interpreter and distutils only stand in where the board lacks its own, so they do not count.
ROLES = ("wheels", "libtorch", "files", "programs")
SETTINGS = ("env", "setup", "executables")

Json = Dict[str, Any]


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
    return dict(description, build=build, environment=id_of(description), release=release.name)


def _is_ours(release: Path) -> bool:
    return release.parent.name == "releases" and release.name.startswith(RELEASE_MARK)


def point(link: Path, target: str) -> None:
    """Change the link in one step, so that it is never absent."""
    fresh = link.with_name(f".{link.name}.new")
    with suppress(FileNotFoundError):
        fresh.unlink()
    fresh.symlink_to(target)
    fresh.replace(link)


def switch(prefix: Path, release: Path) -> None:
    """Make `release` current, and the current one previous, both in a single step.

    While it lasts, `previous` leads through `current` to a link inside the release. So one rename
    moves both, and a kill at any moment leaves them true.
    """
    current, previous = prefix / "current", prefix / "previous"
    point(current / ".previous", f"../{previous.resolve().name}")
    point(release / ".previous", f"../{current.resolve().name}")
    point(previous, "current/.previous")
    point(current, f"releases/{release.name}")
    settle(prefix)


def settle(prefix: Path) -> None:
    """End a switch: `previous` leads straight to its release again, if there is one."""
    previous = prefix / "previous"
    if previous.is_symlink() and os.readlink(str(previous)) == "current/.previous":
        if previous.exists():
            point(previous, f"releases/{previous.resolve().name}")
        else:
            previous.unlink()
