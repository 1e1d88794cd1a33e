"""Runs `farm build --check` on a tree of PyTorch, in a stand-in for a JetPack's system."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from farm.catalog import Catalog, Request
from farm.errors import FarmError, InputError
from tests.rehearsals.system import stand_in
from tests.release.tools import run

parser = argparse.ArgumentParser(
    prog="scripts/rehearse",
    description=__doc__,
    epilog="Further options, such as --torch, --set and --json, go to `farm build`.",
    allow_abbrev=False,
)
parser.add_argument("--target", required=True, metavar="T", help="a Jetson: see `farm targets`")
parser.add_argument("--jetpack", metavar="J", help="default: the target's")
parser.add_argument(
    "--source", required=True, metavar="PATH", help="a folder, a git checkout or an archive"
)


def source_options(source, scratch):
    """`farm build` takes no plain folder, so one is packed. The same files give the same bytes."""
    folder = Path(source)
    if not folder.is_dir() or (folder / ".git").exists():
        return [f"--source={source}"]
    archive, version = scratch / "source.tar", folder / "version.txt"
    repeatable = ("--sort=name", "--mtime=2000-01-01 UTC", "--owner=0", "--group=0")
    run("tar", "-cf", archive, *repeatable, "--transform=s,^,source/,S", "-C", folder, ".")
    release = version.exists() and re.match(r"\d+\.\d+\.\d+", version.read_text())
    return [f"--source={archive}", *([f"--torch={release[0]}"] if release else [])]


def rehearse(given, further, scratch):
    recipe = Catalog.load().resolve(Request(target=given.target, jetpack=given.jetpack))
    if not recipe.target.jetpack:
        fix = f"Run `farm build --target {given.target} --check`."
        raise InputError("usage", f"{given.target} needs no stand-in.", fix)
    command = [sys.executable, "-m", "farm", "build", "--check", f"--target={given.target}"]
    command += [f"--jetpack={recipe.target.jetpack}", *source_options(given.source, scratch)]
    print(f"rehearse: making a stand-in for {recipe.target.platform}", file=sys.stderr)
    with stand_in(recipe, scratch) as folders:
        command += [f"--catalog={folder}" for folder in folders]
        return subprocess.call([*command, *further], env={**os.environ, "FARM_NO_PULL": "1"})


with tempfile.TemporaryDirectory() as temporary:
    try:
        sys.exit(rehearse(*parser.parse_known_args(), Path(temporary)))
    except FarmError as error:
        parser.exit(error.exit_code, f"error: {error.message}\nfix: {error.fix}\n")
