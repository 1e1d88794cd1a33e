"""Makes a release from an environment's files, and checks it. It needs no network and no root."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Optional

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
FOREIGN = "With `setup` and `env`, Python imports another torch than the release's."
TELL_ORIGIN = "assert os.path.realpath(torch.__file__).startswith({!r}), {!r}"


def stage(
    release: Path,
    description: Json,
    shelf: Shelf,
    files: Files,
    python: Optional[str],
    home: str,
    lasts: bool,
) -> None:
    """Fill the empty folder `release`. `files` are those that the shelf lacks.

    Without the board's `python`, the environment's own is used. A release that `lasts` gets all its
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
    if lasts:
        make_bytecode(shelf, members(description, "wheels"), release / "env")
    add_wheels(release, description, shelf, "wheels")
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


def add_wheels(release: Path, description: Json, shelf: Shelf, role: str) -> None:
    for name in sorted(members(description, role)):
        shelf.fill(name, release)
        shelf.share_bytecode(name, release)
    tie_scripts(release / "env")


def _add_application(release: Path, description: Json, shelf: Shelf) -> None:
    (release / "files").mkdir()
    for name in members(description, "files"):
        (release / name).parent.mkdir(parents=True, exist_ok=True)
        copy(str(shelf.places[name] / CONTENT), str(release / name))
        (release / name).chmod(0o755 if name in description.get("executables", ()) else 0o644)
    for name in members(description, "programs"):
        (release / "programs").mkdir(exist_ok=True)
        shelf.fill(name, release / "programs")


def check(release: Path, description: Json, has_gpu: bool) -> None:
    """Import each package of the build as a service would and, on a GPU, run a kernel."""
    modules = description.get("modules") or [n.replace("-", "_") for n in description["packages"]]
    lines = [TELL_VARIABLES, *(f"import {module}" for module in modules)]
    if "torch" in modules and (description.get("setup") or description.get("env")):
        lines.append(TELL_ORIGIN.format(f"{release.resolve()}/env/", FOREIGN))
    if description.get("cuda_archs") and has_gpu:
        lines.append("assert (torch.ones(3, device='cuda') * 2).sum().item() == 6, 'a wrong sum'")
    launcher = [release / "run"] * (
        release / "run"
    ).exists()  # On a full disk, an old one has none.
    status, output = to_its_end(
        *launcher, release / "env/bin/python", "-c", "\n".join(lines), **QUIETLY
    )
    if status:
        raise refusal_in(output) or _failure_of_check(status, output, description)


def _failure_of_check(status: int, output: str, description: Json) -> Exception:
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
