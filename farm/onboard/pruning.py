"""Removes the releases and libtorches that no link, roll-out or program needs."""

import errno
import fcntl
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from .launching import write_launcher
from .pinning import is_pinned, pin_libtorch, pin_python, retire_libtorch
from .releases import DESCRIPTION, LIBTORCHES, LISTING, RELEASE_MARK, described, read_json, write
from .rollouts import PENDING

ADOPTED = ".adopted"  # It holds the id of the boot during which the release was pinned.


def adopt(release: Path) -> None:
    """Pin a release that an earlier farm installed. That holds for programs started from now on."""
    if described(release) and not (release / "run").exists():
        with suppress(OSError):  # A service calls `current/run`, also after a rollback.
            if "run" not in read_json(release / LISTING):
                write_launcher(release, {}, "")
    if described(release) and not (release / LISTING).exists() and not is_pinned(release):
        with suppress(OSError):  # A rollback must work on a full disk too.
            write(release / ADOPTED, _boot())
            pin_libtorch(release / "libtorch", release / "libtorch")
            pin_python(release)


def prune(prefix: Path) -> None:
    prefix = prefix.resolve()
    rollout = read_json(prefix / PENDING)  # It is read first, since a guard may be ending it.
    linked = [(prefix / link).resolve() for link in ("current", "previous")]
    names = filter(None, rollout.get("before", []) + rollout.get("after", []))
    linked += [(prefix / "releases" / name).resolve() for name in names]
    for release in prefix.glob(f"releases/{RELEASE_MARK}*"):
        with suppress(OSError):
            if release.resolve() not in linked and not is_in_use(release.resolve()):
                with suppress(FileNotFoundError):
                    (release / DESCRIPTION).unlink()  # First, so that no half of it seems whole.
                shutil.rmtree(str(release))
    needed = {(release / "libtorch").resolve() for release in prefix.glob("releases/*")}
    for libtorch in prefix.glob(f"{LIBTORCHES}/*"):
        is_spare = libtorch.resolve() not in needed and not (libtorch / "lib/retired").exists()
        with suppress(OSError):
            if is_spare and libtorch.name.startswith("."):  # It was being unpacked.
                shutil.rmtree(str(libtorch))
            elif is_spare and not is_in_use(libtorch.resolve()):
                retire_libtorch(libtorch)


def is_in_use(folder: Path) -> bool:
    """Whether any user's process may be using it. True where that cannot be known."""
    if _is_locked(folder) or _is_named_by_a_process(folder):
        return True
    # Only root can look into every process. Everyone else needs the kernel's word.
    is_sure = os.geteuid() == 0 or not any((folder / n).exists() for n in (DESCRIPTION, LISTING))
    if not is_sure and _may_have_unpinned_programs(folder):
        return True
    try:
        return any(map(_is_open, [*folder.rglob("*.so*"), *folder.glob("programs/**/*")]))
    except OSError:
        return not is_sure


def _may_have_unpinned_programs(folder: Path) -> bool:
    if (folder / ADOPTED).exists() and (folder / ADOPTED).read_text() == _boot():
        return True
    return (folder / "env").exists() and not is_pinned(folder)


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()


def _is_locked(folder: Path) -> bool:
    """Every Python of a release holds this lock: see pinning.py."""
    descriptor = os.open(str(folder), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def _is_named_by_a_process(folder: Path) -> bool:
    name = os.fsencode(f"{folder}/")
    for process in Path("/proc").glob("[0-9]*"):
        for part in ("cmdline", "maps", "environ", "cwd"):
            with suppress(OSError):
                path = process / part
                text = os.fsencode(f"{path.resolve()}/") if part == "cwd" else path.read_bytes()
                if name in text:
                    return True
    return False


def _is_open(library: Path) -> bool:
    """The kernel gives a file's owner a lease only while no process has it open or mapped."""
    if library.is_symlink() or not library.is_file():
        return False
    if library.stat().st_nlink > 1:  # Whoever has it open may have come through another release.
        return False
    signal.signal(signal.SIGIO, signal.SIG_IGN)  # It is sent if someone opens the file meanwhile.
    with library.open("rb") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError as error:
            if error.errno == errno.EAGAIN:
                return True
            raise
    return False
