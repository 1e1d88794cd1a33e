"""Unpacks an environment's files onto the shelf. The board needs no pip, ensurepip or distutils."""

import errno
import json
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Mapping

from .processes import run, to_its_end
from .releases import LISTING, UNLISTED, changed_file, list_files, read_json
from .unpacked import (
    COMPILED,
    CONTENT,
    LINKED_BYTES,
    PIP_ROLES,
    TRIED,
    Shelf,
    drop_cut_bytecode,
    link,
)

# `farm image` installs with these too. Bytecode is made afterwards, on every core.
PIP_FLAGS = ("--quiet", "--no-index", "--no-deps", "--no-compile", "--no-warn-script-location")
# Each wheel gets a folder of its own. Most of a pip's time is its start, so they share that.
PIP_FOR_EACH = """
import contextlib, json, os, runpy, sys
with contextlib.suppress(ImportError):
    import pip._internal.commands.install
for root, wheel in json.loads(sys.argv.pop()).items():
    if not os.fork():
        sys.argv += ["--root", root, wheel]
        runpy.run_module("pip", run_name="__main__", alter_sys=True)
    status = os.wait()[1]
    if os.WIFSIGNALED(status):
        os.kill(os.getpid(), os.WTERMSIG(status))
    if status:
        sys.exit(1)
"""
FEW_FILES = 50  # They are compiled sooner than a process for each core would start.
WARM_PIP = UNLISTED + "pip"
ANY_PYTHON = b"#!python\n"
# pip starts a script with one line, or with three if the path is long or has a space.
PIPS_START = re.compile(rb"\A#!(/bin/sh\n'''exec' )?.*/env/bin/python.*\n(?(1)' '''\n)")

Files = Mapping[str, Path]  # Each under its key in the description, ROLE/NAME.


def unpack_archives(shelf: Shelf, files: Files) -> None:
    """All but the wheels, which need the release's Python."""
    for name, path in files.items():
        role = name.partition("/")[0]
        if role in PIP_ROLES or name not in shelf.places:
            continue
        with _scratch(shelf) as scratch:
            tree = Path(scratch, role)
            tree.mkdir()
            if role == "files":
                link(str(path), str(tree / CONTENT))
            elif role == "distutils":
                shutil.unpack_archive(str(path), scratch, "zip")
                Path(scratch, "setuptools/_distutils").rename(tree / "distutils")
            else:
                run(f"Unpacking {path.name}", "tar", "--no-same-owner", "-xf", path, "-C", tree)
            shelf.add(name, tree / "libtorch" if role == "libtorch" else tree)


def unpack_wheels(shelf: Shelf, files: Files, env: Path) -> None:
    wheels = [name for name in files if name.partition("/")[0] in PIP_ROLES]
    if not wheels:
        return
    with _scratch(shelf) as scratch:
        roots = {name: Path(scratch, "roots", str(n)) for n, name in enumerate(wheels)}
        trees = {name: Path(scratch, "trees", str(n)) for n, name in enumerate(wheels)}
        command = [env / "bin/python", "-c", PIP_FOR_EACH, "--disable-pip-version-check"]
        command += ["--no-cache-dir", "install", "--ignore-installed", *PIP_FLAGS]
        command += [json.dumps({str(roots[name]): str(files[name]) for name in wheels})]
        run("pip install", *command, blames_files=True, **_with_pip(shelf, files, scratch))
        for name, tree in trees.items():
            tree.mkdir(parents=True)
            (roots[name] / os.path.normpath(str(env)).lstrip("/")).rename(tree / "env")
            for script in tree.glob("env/bin/*"):
                _replace_start(script, PIPS_START.match, ANY_PYTHON)
            shelf.add(name, tree)
        if Path(scratch, "pip").exists():  # It has the bytecode of all that an install needs.
            drop_cut_bytecode(Path(scratch, "pip").rglob("*.pyc"))
            list_files(Path(scratch, "pip"), with_bytecode=True)
            Path(scratch, "pip").rename(shelf.places[_pip(shelf)] / WARM_PIP)


def make_bytecode(shelf: Shelf, wheels: List[str], env: Path) -> None:
    """A program that may not write to the release would otherwise compile torch at every start."""
    due = {
        name: shelf.places[name] for name in wheels if not (shelf.places[name] / COMPILED).exists()
    }
    if due:  # A wheel may hold files for other Pythons, so a failure here means nothing.
        options = ["-I", "-m", "compileall", "-qq", "-r99", "-xsite-packages/.+/tests?/"]
        if sum(len(read_json(place / LISTING)) for place in due.values()) > FEW_FILES:
            options.append("-j0")
        to_its_end(env / "bin/python", *options, *(place / "env/lib" for place in due.values()))
    for name, place in due.items():
        drop_cut_bytecode(place.glob("env/**/__pycache__/*.pyc"))
        shelf.add(name, place)
        if shutil.disk_usage(str(place)).free < LINKED_BYTES:  # Then some of it may be missing.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        (place / COMPILED).touch()
        shutil.rmtree(str(place / TRIED), ignore_errors=True)


def tie_scripts(env: Path, interpreter: Path) -> None:
    """Make each script start this Python."""
    python = str(interpreter)
    if len(python) > 120 or re.search(r"\s", python):
        python = f"/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''"
    for script in env.glob("bin/*"):
        _replace_start(script, re.compile(ANY_PYTHON).match, os.fsencode(f"#!{python}\n"))


def _replace_start(script: Path, find: Callable[[bytes], Any], start: bytes) -> None:
    if script.is_symlink() or not script.is_file():
        return
    with script.open("rb") as file:
        found = find(file.read(4096))
    if found:
        rest = script.read_bytes()[found.end() :]
        script.unlink()  # It may be a link to the shelf's.
        script.write_bytes(start + rest)
        script.chmod(0o755)


def _with_pip(shelf: Shelf, files: Files, scratch: str) -> Dict[str, str]:
    """The variables under which a bare Python finds the environment's own pip."""
    pip = _pip(shelf)
    place, variables = shelf.places[pip], {"TMPDIR": scratch}
    if pip in files:
        shutil.unpack_archive(str(files[pip]), f"{scratch}/pip", "zip")
    else:
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        if not read_json(place / WARM_PIP / LISTING) or changed_file(place / WARM_PIP):
            shutil.rmtree(str(place / WARM_PIP), ignore_errors=True)
    path = [Path(scratch, "pip"), place / WARM_PIP, *place.glob("env/lib/*/site-packages")]
    path += [place for name, place in shelf.places.items() if name.startswith("distutils/")]
    return dict(variables, PYTHONPATH=":".join(map(str, path)))


def _pip(shelf: Shelf) -> str:
    return next(name for name in shelf.places if re.match(r"(wheels|pip)/pip-", name))


def _scratch(shelf: Shelf) -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix=".", dir=str(shelf.folder))
