"""Makes a release from an environment's files, and checks it. It needs no network and no root."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import List, Optional

from .launching import FOREIGN_TORCH, QUIETLY, refusal_in, write_launcher
from .masking import Mask
from .pinning import pin_libtorch, pin_python
from .processes import WRONG_FILES, Failure, failure_of, run, say, to_its_end, variables_of_steps
from .releases import LIBTORCHES, LISTING, Json, changed_file, list_files, members
from .unpacked import CONTENT, Shelf, copy
from .unpacking import Files, make_bytecode, tie_scripts, unpack_archives, unpack_wheels

# `pip check` would also refuse a wheel for the tags inside it, which some of NVIDIA's have wrong.
UNMET = """
import email, glob, sys
sys.path.append(sys.argv[1])
from pip._vendor.packaging.requirements import Requirement
from pip._vendor.packaging.utils import canonicalize_name

paths = glob.glob(glob.escape(sys.argv[1]) + "/*.dist-info/METADATA")
wheels = [email.message_from_binary_file(open(path, "rb")) for path in sorted(paths)]
have = {canonicalize_name(wheel["Name"]): wheel["Version"] for wheel in wheels}
for wheel in wheels:
    for need in map(Requirement, wheel.get_all("Requires-Dist", [])):
        found = have.get(canonicalize_name(need.name))
        if need.marker and not need.marker.evaluate({"extra": "", "platform_release": "-tegra"}):
            continue
        if not (found and need.specifier.contains(found, prereleases=True)):
            what = wheel["Name"], wheel["Version"], need.name, need.specifier, found or "none"
            sys.exit("%s %s needs %s%s, and the environment has %s." % what)
"""
TELL_VARIABLES = "import json, os; print('@variables', json.dumps(dict(os.environ)), flush=True)"
# These have no assert, which PYTHONOPTIMIZE in the user's `env` would turn off.
KERNEL = "if (torch.ones(3, device='cuda') * 2).sum().item() != 6: raise SystemExit('a wrong sum')"
FOREIGN = "With `setup` and `env`, Python imports another torch than the release's."
REQUIRE_ORIGIN = """\
import importlib.util
if not os.path.realpath(importlib.util.find_spec("torch").origin).startswith({!r}):
    raise SystemExit({!r})"""


def stage(
    release: Path, description: Json, shelf: Shelf, files: Files, python: Optional[str], home: str
) -> None:
    """Fill the empty folder `release`. `files` are those that the shelf lacks.

    Without the board's `python`, the environment's own is used. A release that lasts gets all its
    bytecode now. Any other compiles only what it imports.
    """
    say("unpacking")
    shelf.folder.mkdir(parents=True, exist_ok=True)
    unpack_archives(shelf, files)
    if not python:
        shelf.fill(members(description, "interpreter")[0], release)
    venv = [python or release / "python/bin/python3", "-m", "venv", "--without-pip"]
    venv += ["--system-site-packages"] * bool(description["system_site_packages"])
    run("Making the environment", *venv, "--prompt=farm-torch", release / "env", blames_files=False)
    say("installing " + ", ".join(map(" ".join, description["packages"].items())))
    unpack_wheels(shelf, files, release / "env")
    if shelf.lasts:
        make_bytecode(shelf, members(description, "wheels"), release / "env")
    add_wheels(release, members(description, "wheels"), shelf, release / "env/bin/python")
    if members(description, "wheels"):
        site = next(release.glob("env/lib/*/site-packages"))
        run("Checking what they need", release / "env/bin/python", "-IS", "-c", UNMET, site)
    pin_python(release)
    for name in members(description, "libtorch"):
        folder = release.parents[1] / LIBTORCHES / description["sha256"][name][:12]
        provide_libtorch(shelf, name, folder)
        (release / "libtorch").symlink_to(os.path.relpath(str(folder), str(release.resolve())))
    _add_application(release, description, shelf)
    write_launcher(release, description, home)


def add_wheels(folder: Path, names: List[str], shelf: Shelf, python: Path) -> None:
    for name in sorted(names):
        shelf.fill(name, folder)
        shelf.share_bytecode(name, folder)
    tie_scripts(folder / "env", python)


def _add_application(release: Path, description: Json, shelf: Shelf) -> None:
    (release / "files").mkdir()
    for name in members(description, "files"):
        (release / name).parent.mkdir(parents=True, exist_ok=True)
        copy(str(shelf.places[name] / CONTENT), str(release / name))
        (release / name).chmod(0o755 if name in description.get("executables", ()) else 0o644)
    for name in members(description, "programs"):
        (release / "programs").mkdir(exist_ok=True)
        shelf.fill(name, release / "programs")


def trial_of(description: Json, has_gpu: bool) -> str:
    """Python code that imports each package of the build and, on a GPU, runs a kernel."""
    lines = [f"import {module}" for module in _modules(description)]
    if description.get("cuda_archs") and has_gpu:
        lines.append(KERNEL)
    return "\n".join(lines)


def _modules(description: Json) -> List[str]:
    return description.get("modules") or [n.replace("-", "_") for n in description["packages"]]


def check(release: Path, description: Json, trial: str) -> None:
    """Start Python as a service would, see that its torch is the release's, and run `trial`."""
    lines = [TELL_VARIABLES, trial]
    if "torch" in _modules(description) and (description.get("setup") or description.get("env")):
        lines.insert(1, REQUIRE_ORIGIN.format(f"{release.resolve()}/env/", FOREIGN))
    command = [release / "env/bin/python", "-c", "\n".join(lines)]
    if (release / "run").exists():  # On a full disk, a release of an earlier farm gets none.
        command = [release / "run", *command]
    status, output = to_its_end(*command, **QUIETLY)
    if status:
        raise refusal_in(output) or _failure_of_check(status, output, description)


def _failure_of_check(status: int, output: str, description: Json) -> Failure:
    mask, told = Mask(), re.compile(r"@variables (.*)\n")
    for given in [description.get("env", {}), *map(json.loads, told.findall(output)[:1])]:
        mask.learn(variables_of_steps(), given)
    if output.rstrip().endswith(FOREIGN):
        return Failure(WRONG_FILES, FOREIGN_TORCH, FOREIGN, "Look at what they put on PYTHONPATH.")
    return failure_of("Trying torch", status, mask.text(told.sub("", output)[-100000:]))


def provide_libtorch(shelf: Shelf, name: str, folder: Path) -> None:
    if (folder / LISTING).exists() and not changed_file(folder):
        return
    folder.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=str(folder.parent)) as scratch:
        fresh = Path(scratch, "libtorch")
        fresh.mkdir()
        shelf.fill(name, fresh)
        pin_libtorch(fresh, folder.parent.resolve() / folder.name)
        list_files(fresh)
        if folder.exists():
            folder.rename(Path(scratch, "replaced"))
        fresh.rename(folder)
