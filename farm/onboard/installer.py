"""Install PyTorch from this bundle, with no network and no root.

Each install gets a folder of its own under PREFIX/releases. Only once it has been seen to work does
the link PREFIX/current turn to it, so a failure leaves the previous install as it was.
"""

# This is the one installer. A bundle starts it as `installer.py BUNDLE OPTION...`. farm starts it
# as `installer.py attempt=TOKEN`, and gives it on stdin the name and arguments of one of ACTIONS.

import argparse
import errno
import fcntl
import hashlib
import json
import os
import shlex
import shutil
import signal
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Tuple

from .launching import FOREIGN_TORCH, SETUP_FAILED
from .probe import free_bytes, kind_of_board
from .processes import BAD_INPUT, BOARD_FAULT, INTERRUPTED, WRONG_FILES, Failure, run, say
from .pruning import adopt, prune
from .releases import (
    DEFAULT_PREFIX,
    DESCRIPTION,
    RELEASE_MARK,
    Json,
    damage,
    described,
    id_of,
    list_files,
    members,
    point,
    settle,
    summary,
    switch,
    write,
)
from .staging import add_wheels, check, stage
from .suites.gpu_rules import has_kernels, machine_code
from .unpacked import Shelf
from .unpacking import Files

SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
OWN_SHELF = "farm-unpacked"  # In the prefix, when there is no upload cache on the same disk.
SPARE_BYTES = 4 << 30  # What the upload cache's shelf keeps for other environments.


def require_fit(description: Json, board: Json) -> None:
    """An Orin's torch imports on a Xavier, and fails only at its first kernel."""
    gpus, gpu, l4t = description["cuda_archs"], board["capability"], board["l4t"]
    if description["machine"] != board["machine"]:
        problem = f"{description['machine']}, and this machine is {board['machine']}"
    elif (
        gpus
        and gpu
        and not has_kernels(machine_code(gpus), gpu, description["cuda"], board["cuda"])
    ):
        problem = f"compute capability {', '.join(gpus)}, and this board has {gpu}"
    elif l4t and description["l4t"] and not _is_for_l4t(description["l4t"], l4t):
        problem = f"JetPack {description['jetpack']}, and this board runs L4T {l4t}"
    else:
        if description["python"] in board["pythons"] or members(description, "interpreter"):
            return
        message = f"Neither this board nor the bundle has Python {description['python']}."
        raise Failure(WRONG_FILES, "no-interpreter", message, "Make the bundle with --interpreter.")
    message = f"Build {description['build']} is for {problem}."
    raise Failure(WRONG_FILES, "wrong-board", message, "Use a build that was made for it.")


def _is_for_l4t(known: Dict[str, bool], l4t: str) -> bool:
    """`known` says of each listed L4T whether it fits. Another is like the last one before it."""

    def numbers(version: str) -> Tuple[int, ...]:
        return tuple(map(int, [*version.split("."), "0", "0"][:3]))

    generation = sorted(
        (each for each in known if numbers(each)[0] == numbers(l4t)[0]), key=numbers
    )
    earlier = [each for each in generation if numbers(each) <= numbers(l4t)] or generation[:1]
    return bool(earlier) and known[earlier[-1]]


def require_room(prefix: Path, needed: int) -> None:
    free = free_bytes(str(prefix))
    if needed > free:
        message = f"The install needs {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free."
        fix = "Free some, or give another --prefix. ~/.farm/farm-cache can be removed."
        raise Failure(BOARD_FAULT, "disk-full", message, fix)


def claim(prefix: Path) -> None:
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
    settle(prefix)
    for link in (prefix / "current", prefix / "previous"):
        adopt(link.resolve())
    prune(prefix)


def new_release(prefix: Path, description: Json) -> Path:
    (prefix / "releases").mkdir(exist_ok=True)
    start = f"{RELEASE_MARK}{description['build']}-"
    release = Path(tempfile.mkdtemp(prefix=start, dir=str(prefix / "releases")))
    release.chmod(0o755)
    return release


def works(release: Path, has_gpu: bool) -> bool:
    try:
        check(release, described(release), has_gpu)
    except (OSError, KeyError, Failure):
        return False
    return True


def activate(prefix: Path, release: Path, keeps_previous: bool) -> None:
    for number in SIGNALS:  # From here on, the answer must say that the board has changed.
        signal.signal(number, signal.SIG_IGN)
    if keeps_previous or not (prefix / "current").exists():
        point(prefix / "current", f"releases/{release.name}")
    else:
        switch(prefix, release)
    os.fsync(os.open(str(prefix), os.O_RDONLY))


def answer(now: Optional[Json], had: Optional[Json], changed: bool) -> Json:
    return {"now": now, "had": had, "changed": changed}


def survey(shelf: Shelf, description: Json) -> Json:
    """Which files must be sent, and how much room their release takes."""
    lacking = shelf.lacking()
    needed = sum(map(shelf.copied_bytes, shelf.places.keys() - lacking))
    needed += sum(description["needs_bytes_for"][name] for name in lacking)
    if 2 * needed > free_bytes(str(shelf.folder)):  # The uploads need room too.
        shelf.trim(0, is_in_use=True)
    return {"lacking": lacking, "needs_bytes": needed, "free_bytes": free_bytes(str(shelf.folder))}


def install(
    prefix: Path,
    description: Json,
    fetch: Optional[Callable[[Path, List[str]], Files]],
    home: str,
    cache: Optional[str] = None,
    dry_run: bool = False,
) -> Json:
    """`fetch` provides the files that it is asked for, and may use the folder that it is given.

    Without it, the answer says which files are needed.
    """
    say("checking this board")
    board, current = kind_of_board(), prefix / "current"
    require_fit(description, board)
    if not dry_run:
        claim(prefix)
    had = summary(current)
    if description["system_site_packages"] is None:  # Nothing was said, so the board's stays.
        description["system_site_packages"] = bool(had and had.get("system_site_packages"))
    wanted = dict(description, environment=id_of(description))
    is_same = had and had["environment"] == wanted["environment"]
    if had and is_same and not damage(current) and (dry_run or works(current, board["gpu"])):
        if had["build"] != description["build"] and not dry_run:  # Two builds, the same files.
            write(current / DESCRIPTION, json.dumps(dict(description, serial=had.get("serial", 0))))
        return answer(wanted, had, False)
    if dry_run:
        return answer(wanted, had, True)
    shelf = Shelf(Path(cache) if cache else prefix / OWN_SHELF, description)
    needs = survey(shelf, description)
    if not fetch:
        return dict(answer(wanted, had, True), **needs)

    require_room(prefix, needs["needs_bytes"])
    others = filter(None, (had, summary(prefix / "previous")))
    serial = 1 + max((each.get("serial", 0) for each in others), default=0)
    try:
        release = new_release(prefix, description)
        python = board["pythons"].get(description["python"])
        stage(release, description, shelf, fetch(release / "sent", needs["lacking"]), python, home)
        shutil.rmtree(str(release / "sent"), ignore_errors=True)
        say("trying it")
        check(release, description, board["gpu"])
        list_files(release)
        write(release / DESCRIPTION, json.dumps(dict(description, serial=serial)))
        # Robots lose power.
        run("Writing to the disk", "sync", "--file-system", release, blames_files=False)
        # A release that is broken, or is only being repaired, must not push out `previous`.
        keeps = (prefix / "previous").exists() and (is_same or _is_broken(current, release, board))
        activate(prefix, release, bool(keeps))
    finally:
        shelf.trim(SPARE_BYTES if cache else 0)
        prune(prefix)
    return answer(wanted, had, True)


def _is_broken(current: Path, checked: Path, board: Json) -> bool:
    """A whole release works if it starts the same torch in the same way as one that just has."""
    keys = ("build", "system_site_packages", "env", "setup")
    old, new = described(current), described(checked)
    is_alike = all(old.get(key) == new.get(key) for key in keys) and not damage(current)
    return not (is_alike or works(current, board["gpu"]))


def roll_back(prefix: Path, only_from: str = "", dry_run: bool = False) -> Json:
    """The two links change places, once the previous release has been seen to work."""
    current, previous = prefix / "current", prefix / "previous"
    if previous.exists() and not dry_run:
        claim(prefix)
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
    if not dry_run:
        check(previous, described(previous), has_gpu=False)
        activate(prefix, previous.resolve(), keeps_previous=False)
    return answer(other, had, True)


def _age(release: Path) -> Tuple[float, float]:
    """Greater for a later install. A robot's clock is only trusted where there is no count."""
    if not described(release):
        return (float("inf"), 0) if release.name == "current" else (-1, 0)
    return described(release).get("serial", 0), (release / DESCRIPTION).stat().st_mtime


def install_uploaded(prefix: Path, files: Optional[Dict[str, str]], **request: Any) -> Json:
    def fetch(_: Path, names: List[str]) -> Files:
        return _uploaded(files or {}, names)

    return install(prefix, fetch=None if files is None else fetch, **request)


def _uploaded(files: Dict[str, str], names: List[str]) -> Files:
    for name in set(names) - set(files):
        message = f"The board's unpacked copy of {name} changed during the run."
        raise Failure(BOARD_FAULT, "upload-damaged", message, "Run it again.")
    return {name: Path(files[name]) for name in names}


def prepare(_: Path, description: Json, cache: str) -> Json:
    return survey(Shelf(Path(cache), description), description)


def try_out(
    prefix: Path,
    description: Json,
    files: Dict[str, str],
    python: Optional[str],
    has_gpu: Optional[bool],
    home: str,
    cache: str,
) -> Json:
    """For validation: stage and check as `install` does, and then add the tests' own tools.

    A failed import stops nothing, since the suites tell better whose fault it is. A shell gives no
    `has_gpu`, and gets no check.
    """
    release, shelf, failed = new_release(prefix, description), Shelf(Path(cache), description), None
    try:
        stage(release, description, shelf, _uploaded(files, list(files)), python, home)
        if description.get("extends"):
            _extend(release, description["extends"])
        try:
            if has_gpu is not None:
                say("trying it")
                check(release, description, has_gpu)
        except Failure as failure:
            if failure.error["code"] in (SETUP_FAILED, FOREIGN_TORCH):
                raise
            failed = _refusal(failure)
        add_wheels(release, description, shelf, "tools")
    finally:
        shelf.trim(SPARE_BYTES)
    for name in members(description, "suites"):
        shutil.unpack_archive(files[name], str(prefix), "zip")
    return {"release": str(release), "failed_check": failed}


def _extend(release: Path, packages: str) -> None:
    """Only root may change a container's environment, so the tools go into one that extends it."""
    hook = next(release.glob("env/lib/*/site-packages")) / "image.pth"
    hook.write_text(f"import site; site.addsitedir({packages!r})\n")
    if "FARM_RELEASE" in os.environ:
        point(release / "run", os.environ["FARM_RELEASE"] + "/run")


ACTIONS: Dict[str, Callable[..., Json]] = {
    "install": install_uploaded,
    "rollback": roll_back,
    "prepare": prepare,
    "try": try_out,
}


def install_bundle(prefix: Path, path: str, system_site_packages: bool) -> Json:
    def unpack(folder: Path, names: List[str]) -> Files:
        files = {name: Path(archive.extract(name, str(folder))) for name in names}
        for name, file in files.items():
            digest = hashlib.sha256()
            with file.open("rb") as content:
                for chunk in iter(lambda: content.read(1 << 20), b""):
                    digest.update(chunk)
            if digest.hexdigest() != description["sha256"][name]:
                raise zipfile.BadZipFile(f"{name} has the wrong sha256")
        return files

    try:
        with zipfile.ZipFile(path) as archive:
            description = json.loads(archive.read(DESCRIPTION).decode())
            if system_site_packages:
                description["system_site_packages"] = True
            return install(prefix, description, unpack, str(Path.home()))
    except (zipfile.BadZipFile, KeyError, EOFError) as error:
        message = f"The bundle is damaged or cut short: {error}."
        raise Failure(WRONG_FILES, "bad-bundle", message, "Copy it again.") from error


def attempt(action: Callable[..., Json], prefix: Path, **arguments: Any) -> Json:
    for number in SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        return action(prefix, **arguments)
    except Failure as failure:
        return _refusal(failure)
    except OSError as error:
        code = "disk-full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "bad-prefix"
        message = f"Cannot install into {prefix}: {error.strerror}."
        return _refusal(Failure(BOARD_FAULT, code, message, "Free some room, or use another disk."))
    except KeyboardInterrupt:
        return _refusal(Failure(INTERRUPTED, "interrupted", "Interrupted.", "Run it again."))


def _refusal(failure: Failure) -> Json:
    return {"error": failure.error, "status": failure.status, "output": failure.output}


def by_hand(path: str, *arguments: str) -> int:
    parser = argparse.ArgumentParser(prog=f"sh {Path(path).name}", description=__doc__)
    parser.add_argument("--prefix", default=DEFAULT_PREFIX, help="default: %(default)s")
    parser.add_argument(
        "--system-site-packages",
        action="store_true",
        help="let the environment see the system's packages, such as TensorRT and OpenCV",
    )
    parser.add_argument("--rollback", action="store_true", help="return to the previous install")
    options = parser.parse_args(arguments)
    if not options.prefix.strip():
        parser.error("--prefix is empty")
    prefix = Path(os.path.expanduser(options.prefix)).absolute()  # noqa: PTH111
    if options.rollback:
        done = attempt(roll_back, prefix)
    else:
        sees_system = options.system_site_packages
        done = attempt(install_bundle, prefix, path=path, system_site_packages=sees_system)
    if "error" in done:
        said = "{0}\nerror: {message}\nfix: {fix}".format(done["output"], **done["error"])
        print(said.lstrip(), file=sys.stderr)
        return int(done["status"])
    what = "Build {build}, environment {environment},".format(**done["now"])
    print(f"{what} is {'now' if done['changed'] else 'already'} installed.")
    current = shlex.quote(str(prefix / "current"))
    print(f"Run:    {current}/run COMMAND")
    print(f"Python: . {current}/env/bin/activate")
    if (prefix / "current/libtorch").exists():
        print(f"C++:    cmake -DCMAKE_PREFIX_PATH={current}/libtorch")
    return 0


if __name__ == "__main__":
    # Under the C locale, Python 3.6 can print only ASCII.
    sys.stdout, sys.stderr = (os.fdopen(n, "w", 1, "utf-8", "surrogateescape") for n in (1, 2))
    if Path(sys.argv[1]).is_file():
        sys.exit(by_hand(*sys.argv[1:]))
    request = json.load(sys.stdin)
    done = attempt(ACTIONS[request.pop("action")], Path(request.pop("prefix")), **request)
    print("\n@farm " + json.dumps(done))
