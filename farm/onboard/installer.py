"""Install PyTorch from this bundle, with no network and no root.

Each install gets a folder of its own under PREFIX/releases. Only once it has been seen to work does
the link PREFIX/current turn to it, so a failure leaves the previous install as it was.
"""

# This is the one installer. A bundle starts it as `installer.py BUNDLE OPTION...`. farm starts it
# as `installer.py attempt=TOKEN`, and gives it on stdin the name and arguments of one of ACTIONS.

import argparse
import errno
import hashlib
import json
import os
import shlex
import signal
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional

from .activation import SIGNALS, install, roll_back
from .guarding import Guard
from .processes import BOARD_FAULT, INTERRUPTED, WRONG_FILES, Failure
from .releases import (
    DEFAULT_PREFIX,
    DESCRIPTION,
    Json,
)
from .trying import prepare, try_out
from .unpacking import Files


def install_uploaded(
    prefix: Path, files: Optional[Dict[str, str]], guard: Json, **request: Any
) -> Json:
    paths = {name: Path(path) for name, path in (files or {}).items()}
    fetch = None if files is None else lambda *_: paths
    return install(prefix, fetch=fetch, guard=Guard(prefix, **guard), **request)


def roll_back_as_asked(prefix: Path, guard: Json, **request: Any) -> Json:
    return roll_back(prefix, Guard(prefix, **guard), **request)


def settle(prefix: Path, guard: Json, dry_run: bool) -> Json:
    """End the roll-out that is unconfirmed."""
    if not dry_run:
        Guard(prefix, **guard).take_over()
    return {"settled": not dry_run}


ACTIONS: Dict[str, Callable[..., Json]] = {
    "install": install_uploaded,
    "rollback": roll_back_as_asked,
    "settle": settle,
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
            guard = Guard(prefix, description.pop("service", None))
            return install(prefix, description, unpack, str(Path.home()), guard)
    except (zipfile.BadZipFile, KeyError, EOFError) as error:
        message = f"The bundle is damaged or cut short: {error}."
        raise Failure(WRONG_FILES, "bad-bundle", message, "Copy it again.") from error


def attempt(action: Callable[..., Json], prefix: Path, **arguments: Any) -> Json:
    for number in SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        return action(prefix, **arguments)
    except Failure as failure:
        return failure.answer
    except OSError as error:
        code = "disk-full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "bad-prefix"
        message = f"Cannot install into {prefix}: {error.strerror}."
        return Failure(BOARD_FAULT, code, message, "Free some room, or use another disk.").answer
    except KeyboardInterrupt:
        return Failure(INTERRUPTED, "interrupted", "Interrupted.", "Run it again.").answer


def _declared(bundle: str) -> Json:
    """Its `prefix` and `service` are those of the board for which the bundle was made."""
    with suppress(zipfile.BadZipFile, KeyError, ValueError), zipfile.ZipFile(bundle) as archive:
        return dict(json.loads(archive.read(DESCRIPTION).decode()))
    return {}


def by_hand(path: str, *arguments: str) -> int:
    parser = argparse.ArgumentParser(prog=f"sh {Path(path).name}", description=__doc__)
    declared = _declared(path)
    usual = declared.get("prefix") or DEFAULT_PREFIX
    usual = usual if usual.startswith(("/", "~")) else f"~/{usual}"
    parser.add_argument("--prefix", default=usual, help="default: %(default)s")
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
        done = attempt(roll_back, prefix, guard=Guard(prefix, declared.get("service")))
    else:
        sees_system = options.system_site_packages
        done = attempt(install_bundle, prefix, path=path, system_site_packages=sees_system)
    rollout = done.get("rollout") or {}
    for warning in rollout.get("warnings", ()):
        print(f"warning: {warning}", file=sys.stderr)
    if rollout.get("state") == "unhealthy":
        output = "\n".join(filter(None, (rollout["output"], rollout.get("old_output"))))
        fix = "Correct the release, or what its service needs on this board."
        done = Failure(WRONG_FILES, "unhealthy", rollout["message"], fix, output).answer
    if "error" in done:
        said = "{0}\nerror: {message}\nfix: {fix}".format(done["output"], **done["error"])
        print(said.lstrip(), file=sys.stderr)
        return int(done["status"])
    what = "Build {build}, environment {environment},".format(**done["now"])
    print(f"{what} is {'now' if done['changed'] else 'already'} installed.")
    if rollout:
        print(rollout["message"])
    current = shlex.quote(str(prefix / "current"))
    print(f"Run:    {current}/run COMMAND")
    print(f"Python: . {current}/env/bin/activate")
    if (prefix / "current/libtorch").exists():
        print(f"C++:    cmake -DCMAKE_PREFIX_PATH={current}/libtorch")
    return 0


if __name__ == "__main__":
    # A path need not be valid UTF-8.
    sys.stdout, sys.stderr = (os.fdopen(n, "w", 1, "utf-8", "surrogateescape") for n in (1, 2))
    if Path(sys.argv[1]).is_file():
        sys.exit(by_hand(*sys.argv[1:]))
    request = json.load(sys.stdin)
    done = attempt(ACTIONS[request.pop("action")], Path(request.pop("prefix")), **request)
    print("\n@farm " + json.dumps(done))
