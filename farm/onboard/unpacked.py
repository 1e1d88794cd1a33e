"""The shelf: a folder that keeps each file of an environment unpacked once.

    SHELF/KEY/    the file's contents as they lie in a release, and their listing

A release gets hard links and copies from here, so it needs the shelf no more once it is made.
"""

import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Collection, Dict, Iterable, List

from .releases import LISTING, UNLISTED, Json, changed_file, list_files, read_json

PIP_ROLES = ("wheels", "tools", "pip")
CONTENT = "content"  # The name of one of the user's `files`, which may have several in releases.
COMPILED = UNLISTED + "compiled"  # It marks a wheel that has all its bytecode.
TRIED = UNLISTED + "bytecode"  # Until then, this has what validations and shells have compiled.
# What programs write over is small. Root can do that to a read-only file too, so those are copied.
LINKED_BYTES = 1 << 20
LINKED_SUFFIXES = (".pyc", ".h")
SPARE_BYTES = 4 << 30  # What the upload cache's shelf keeps for other environments.


class Shelf:
    def __init__(self, folder: Path, description: Json, lasts: bool = True) -> None:
        """It fills a release that `lasts`, or else one for a single validation or shell."""
        self.folder, self.lasts = folder, lasts
        self.places: Dict[str, Path] = {}
        for name, digest in description["sha256"].items():
            role = name.partition("/")[0]
            kind = "py" + description["python"] if role in PIP_ROLES else role
            if role != "suites":
                self.places[name] = folder / f"{digest[:32]}-{kind}"

    def lacking(self) -> List[str]:
        """The files that are not here whole. A damaged one is removed."""
        for place in set(self.places.values()):
            if not read_json(place / LISTING) or changed_file(place):
                shutil.rmtree(str(place), ignore_errors=True)
            else:
                os.utime(str(place))
        return [name for name, place in self.places.items() if not place.exists()]

    def add(self, name: str, tree: Path) -> None:
        """`tree` is moved here, unless it is here already."""
        list_files(tree, with_bytecode=True)
        for member, (size, _) in read_json(tree / LISTING).items():
            is_shared = name.startswith("libtorch/") or _is_linked(name, member, size, lasts=True)
            facts = os.lstat(f"{tree}/{member}") if is_shared else None
            if facts and stat.S_ISREG(facts.st_mode):
                (tree / member).chmod(facts.st_mode & ~0o222)
        if not self.places[name].exists():  # Two of the user's files may be the same.
            tree.rename(self.places[name])

    def fill(self, name: str, folder: Path) -> None:
        place, made = self.places[name], {""}
        for member, (size, _) in read_json(place / LISTING).items():
            parent, source, target = (
                member.rpartition("/")[0],
                f"{place}/{member}",
                f"{folder}/{member}",
            )
            if parent not in made:
                (folder / parent).mkdir(parents=True, exist_ok=True)
                made.add(parent)
            try:
                (link if _is_linked(name, member, size, self.lasts) else copy)(source, target)
            except FileExistsError:  # Two packages have it. As with pip, the later one wins.
                Path(target).unlink()
                copy(source, target)

    def share_bytecode(self, name: str, release: Path) -> None:
        """Let a passing release keep what it compiles for the next. No install ever takes that."""
        place = self.places[name]
        sources = (member for member in read_json(place / LISTING) if member.endswith(".py"))
        for parent in (
            () if (place / COMPILED).exists() else {s.rpartition("/")[0] for s in sources}
        ):
            kept = place / TRIED / parent
            kept.mkdir(parents=True, exist_ok=True)
            drop_cut_bytecode(kept.glob("*.pyc"))
            with suppress(FileExistsError):
                (release / parent / "__pycache__").symlink_to(kept)

    def copied_bytes(self, name: str) -> int:
        """The room that a new release takes for a file that is here."""
        listed = read_json(self.places[name] / LISTING).items()
        return sum(
            size + 4096
            for member, (size, _) in listed
            if not _is_linked(name, member, size, self.lasts)
        )

    def trim(self, spare_bytes: int, is_in_use: bool = False) -> None:
        """Keep this environment's files, and the most recently used others up to `spare_bytes`.

        Between runs, the shelf never keeps more than it leaves free on the disk.
        """
        sizes = _sizes(self.folder.glob("*"))
        ours: Collection[Path] = set(self.places.values())
        limit, total = spare_bytes + sum(sizes.get(place, 0) for place in ours), 0
        if sizes and not is_in_use:
            limit = min(
                limit, (shutil.disk_usage(str(self.folder)).free + sum(sizes.values())) // 2
            )
        for place in sorted(sizes, key=lambda place: (place not in ours, -place.stat().st_mtime)):
            if not place.name.startswith(".") and total + sizes[place] <= limit:
                total += sizes[place]
            else:
                shutil.rmtree(str(place), ignore_errors=True)


def _sizes(places: Iterable[Path]) -> Dict[Path, int]:
    return {p: 1 + sum(size for size, _ in read_json(p / LISTING).values()) for p in places}


def _is_linked(name: str, member: str, size: int, lasts: bool) -> bool:
    """Programs save weights over the user's `files`, and a test may write over any data."""
    if name.startswith("files/"):
        return False
    if size < LINKED_BYTES:
        return member.endswith(LINKED_SUFFIXES)
    return lasts or name.startswith("tools/") or bool(re.search(r"\.(so[.\d]*|a|pyc|h)$", member))


def drop_cut_bytecode(files: Iterable[Path]) -> None:
    """On a full disk, Python keeps the blocks that it could write, and later fails on them."""
    for file in files:
        if not file.stat().st_size % 1024:
            file.unlink()


def link(source: str, target: str) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:  # Not every disk has hard links.
        copy(source, target)


def copy(source: str, target: str) -> None:
    """It never writes into an existing file. It keeps the mode and the times."""
    facts = os.lstat(source)
    if stat.S_ISLNK(facts.st_mode):
        os.symlink(os.readlink(source), target)  # noqa: PTH211
        return
    with open(source, "rb", 0) as old, open(target, "xb", 0) as new:  # noqa: PTH123
        left = facts.st_size
        while left > 0:
            left -= os.sendfile(new.fileno(), old.fileno(), None, left) or left
        with suppress(PermissionError):
            os.fchmod(new.fileno(), facts.st_mode & 0o777)
        os.utime(new.fileno(), ns=(facts.st_atime_ns, facts.st_mtime_ns))  # For its bytecode.
