"""Holds a board's lock for one run, and cleans up after it however it ends.

Started as `keeper.py SETTINGS` (JSON). It answers once, and then echoes each line of stdin. When
stdin ends or falls silent, it kills the run's processes, removes the run's folder, trims the upload
cache and exits. The lock is the kernel's, on the work folder itself, so it cannot go stale.
"""

import errno
import fcntl
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, List, Optional

# The work folder may be one that holds other things too, so these are all that is ever removed.
RUN = "farm-run"
CACHE = "farm-cache"
SHELF = "unpacked"  # In the cache. The installer keeps it: see unpacked.py.
SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
# All that a run takes from the login. Anything else could hide a fault, or cause one.
KEPT = re.compile(r"PATH|USER|LOGNAME|CXX|CUDACXX|(CUDA|NVIDIA|PYENV|QEMU)_\w+")


def answer(**fields: Any) -> None:
    print("\n@farm " + json.dumps(fields), flush=True)


def environment() -> Dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if KEPT.fullmatch(name)}
    folders = [
        folder
        for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":")
        if folder.startswith("/") and not holds_torch(folder)
    ]
    return dict(variables, LD_LIBRARY_PATH=":".join(folders)) if folders else variables


def holds_torch(folder: str) -> bool:
    names = ("libtorch.so", "libtorch_cpu.so", "libtorch_cuda.so", "libc10.so")
    return any(os.path.lexists(f"{folder}/{name}") for name in names)


def owner_of(folder: Path) -> Dict[str, Any]:
    try:
        return dict(json.loads((folder / RUN / "owner.json").read_text()))
    except (OSError, ValueError):
        return {}


def lock(folder: Path, token: str) -> Optional[int]:
    deadline = time.monotonic() + 1  # Enough for a run that has just been killed to let go.
    evicted = False
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(BlockingIOError, FileNotFoundError):
            descriptor = os.open(str(folder), os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(descriptor), folder.stat()):
                    return os.dup(descriptor)
            finally:
                os.close(descriptor)
        owner = owner_of(folder)
        if owner.get("token") == token and not evicted:
            # The same run, back after a lost link that its first keeper has not noticed yet.
            with suppress(ProcessLookupError):
                os.kill(owner["pid"], signal.SIGTERM)
            evicted, deadline = True, time.monotonic() + 30
        if time.monotonic() > deadline:
            return None
        time.sleep(0.1)


def tagged_processes(tag: str) -> List[int]:
    """Found by a variable, which children inherit even when they start a session of their own."""
    found = []
    for environment in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if ("FARM_RUN=" + tag).encode() in (environment / "environ").read_bytes().split(b"\0"):
                found.append(int(environment.name))
    return found


def end_run(folder: Path, tag: str) -> None:
    # An installer that is asked first removes the release that it had begun.
    for number in [signal.SIGTERM] + [0] * 40 + [signal.SIGKILL] * 50:
        processes = tagged_processes(tag)
        if not processes:
            break
        for pid in processes:
            with suppress(OSError):
                os.kill(pid, number)
        time.sleep(0.05)
    remove(folder / RUN)


def remove(folder: Path) -> None:
    if folder.exists():  # For a release's 30,000 files, rm takes a fraction of Python's time.
        subprocess.run(["rm", "-rf", str(folder)], stderr=subprocess.DEVNULL, check=False)
    for parent, children, _ in os.walk(str(folder)):  # What is left is in read-only folders.
        for child in (Path(parent, name) for name in children):
            with suppress(OSError):
                if not child.is_symlink():
                    child.chmod(0o700)
    shutil.rmtree(str(folder), ignore_errors=True)


def cached_sizes(folder: Path) -> Dict[str, int]:
    """The size of each file by its path in the cache, the most recently used first."""
    uploads = (path for path in (folder / CACHE).glob("*/*") if path.parent.name != SHELF)
    files = sorted(uploads, key=lambda path: -path.parent.stat().st_mtime)
    return {path.parent.name + "/" + path.name: path.stat().st_size for path in files}


def trim_cache(folder: Path, limit: int) -> None:
    """The cache also leaves free as much of the disk as it takes."""
    sizes, total = cached_sizes(folder), 0
    if not limit:
        remove(folder / CACHE / SHELF)
    limit = min(limit, (shutil.disk_usage(str(folder)).free + sum(sizes.values())) // 2)
    for name, size in sizes.items():
        if limit and total + size <= limit:
            total += size
        else:
            (folder / CACHE / name).unlink()
    for empty in [*(folder / CACHE).glob("*"), folder / CACHE, folder]:
        with suppress(OSError):
            empty.rmdir()


def echo_until_silence(seconds: float) -> None:
    while select.select([0], [], [], seconds)[0] and os.read(0, 4096):
        os.write(1, b"\n")


def show_life() -> None:
    """Cleaning up an SD card takes minutes, and farm takes silence for a lost link."""
    with suppress(OSError):
        while True:
            time.sleep(1)
            os.write(1, b"\n")


def hold(folder: Path, descriptor: int, settings: Dict[str, Any]) -> None:
    tag = "{0.st_dev}:{0.st_ino}".format(os.fstat(descriptor))
    try:
        end_run(folder, tag)  # After a power cut, the last run's folder is still there.
        (folder / RUN).mkdir(mode=0o700)
        (folder / RUN / "tmp").mkdir()
        (folder / CACHE).mkdir(mode=0o700, exist_ok=True)
        owner = {"token": settings["token"], "who": settings["who"], "pid": os.getpid()}
        (folder / RUN / "owner.json").write_text(json.dumps(dict(owner, since=time.time())))
        answer(run=str(folder / RUN), cache=str(folder / CACHE), tag=tag, home=str(Path.home()),
               disk=folder.stat().st_dev, environment=environment(), pid=os.getpid(),
               cached=cached_sizes(folder), free=shutil.disk_usage(str(folder)).free)  # fmt: skip
        with suppress(OSError):
            echo_until_silence(settings["silence"])
    finally:
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        threading.Thread(target=show_life, daemon=True).start()
        end_run(folder, tag)
        trim_cache(folder, settings["cache_limit"])
        os.close(descriptor)  # Before stdout closes, which tells farm that the lock is free.


def main(settings: Dict[str, Any]) -> None:
    for number in SIGNALS:
        signal.signal(number, lambda *_: sys.exit(1))
    folder = Path(os.path.expanduser(settings["workdir"])).absolute()  # noqa: PTH111
    try:
        descriptor = lock(folder, settings["token"])
        if descriptor is None:
            owner = owner_of(folder)
            seconds = time.time() - owner.get("since", time.time())
            answer(busy=owner.get("who", "another run"), seconds=seconds)
        else:
            hold(folder, descriptor, settings)
    except OSError as error:
        answer(error=error.strerror, full=error.errno in (errno.ENOSPC, errno.EDQUOT))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
