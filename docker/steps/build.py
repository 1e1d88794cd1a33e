"""Turns one package's source, the working folder, into its artifacts in /out.

Runs inside the image, on Python 3.6 or later. /recipe/package.json is a farm.model.Package, and
the `run` secret holds what must not be part of BuildKit's cache key, such as the number of jobs.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any, Dict

import blas
import extension
import libraries
import libtorch
import program
import wheels
from backend import read_project
from check import check, compile_sample
from compiler import Compiler
from journal import Journal, StepFailed
from source import apply_edit, apply_patch
from usage import Meter

OUT = Path("/out")
TREE = Path("/tmp/wheel")


def install(journal: Journal, wheel: Path) -> None:
    site = next(Path("/opt/venv/lib").glob("python*/site-packages"))
    wheels.unpack(wheel, site)
    # In cross mode, where this Python is x86's. Under QEMU, making bytecode is most of an import.
    if os.uname().machine != "aarch64":
        package = str(site / wheel.name.partition("-")[0])
        journal.run([sys.executable, "-m", "compileall", "-qq", "-j0", package])


def preset_cmake_variables(variables: Dict[str, str]) -> None:
    """setup.py passes on only some names, but CMake itself reads a toolchain file."""
    presets = Path("/tmp/presets.cmake")
    quoted = {name: re.sub(r'[\\"$]', r"\\\g<0>", value) for name, value in variables.items()}
    lines = [f'set({name} "{value}" CACHE STRING "")\n' for name, value in quoted.items()]
    presets.write_text("".join(lines), encoding="utf-8")
    os.environ["CMAKE_TOOLCHAIN_FILE"] = str(presets)


def leave_wheels_uncompressed() -> None:
    """setup.py would deflate under QEMU what is about to be unpacked and packed again."""
    settings = Path.home() / ".pydistutils.cfg"
    settings.write_text("[bdist_wheel]\ncompression = stored\n", encoding="utf-8")


def change_source(journal: Journal, package: Dict[str, Any]) -> None:
    journal.tell("phase", f"preparing {package['name']}")
    for patch in sorted(Path("/recipe/patches").glob("*/*")):
        apply_patch(journal, patch)
    for name, edit in package["edits"].items():
        apply_edit(journal, name, edit)


def prepare(journal: Journal, package: Dict[str, Any]) -> None:
    if package["name"] != "torch":
        extension.prepare(package)
    if package["private_blas"]:
        blas.link_in_place_of_the_systems(journal)
    if package["cmake"]:
        preset_cmake_variables(package["cmake"])
    leave_wheels_uncompressed()
    for line in package["prepare"]:
        journal.require("sh", "-ec", line)


def make_wheel(compiler: Compiler) -> None:
    journal, package = compiler.journal, compiler.package
    wheel = compiler.compile_wheel()
    journal.tell("phase", f"packing {package['name']}")
    wheels.unpack(wheel, TREE)
    wheels.relocate(journal, TREE)
    if package["private_blas"]:
        blas.ship(TREE)
    if package["name"] != "torch":
        extension.pin_to_torch(TREE)
    if package["env"].get("APT_PACKAGES"):
        folder = TREE / f"{package['name'].replace('-', '_')}.libs"
        ours = [path for path in wheels.files(TREE) if ".so" in path.suffixes]
        binaries = list(filter(wheels.is_elf, ours))
        libraries.carry(journal, TREE, folder, binaries, read_project()["board_libraries"])
    wheels.pack(TREE, OUT / wheel.name)


def make_torch(compiler: Compiler, only_check: bool) -> None:
    prepare(compiler.journal, compiler.package)
    if only_check:
        check(compiler, OUT)
        return
    compile_sample(compiler)
    make_wheel(compiler)
    (wheel,) = OUT.glob("*.whl")
    compiler.journal.tell("phase", "packing libtorch")
    libtorch.pack(TREE, wheel, OUT)
    install(compiler.journal, wheel)  # For the import stage, which would unpack it under QEMU.


def make_package(compiler: Compiler, only_check: bool) -> None:
    if only_check:  # Whatever comes next may import torch.
        return
    prepare(compiler.journal, compiler.package)
    further = extension.further_requirements(compiler)
    if further:  # farm brings them, and runs this again.
        (OUT / "requirements.json").write_text(json.dumps(further), encoding="utf-8")
    else:
        make_wheel(compiler)


def make_artifacts(journal: Journal, package: Dict[str, Any], run: Dict[str, Any]) -> None:
    OUT.mkdir()
    if package["source"]["kind"] == "wheel":
        (wheel,) = Path().glob("*.whl")
        shutil.copy(str(wheel), str(OUT))
    elif package["is_program"]:
        program.make(Compiler(journal, package, run["jobs"]), OUT)
    else:
        change_source(journal, package)
        make = make_torch if package["name"] == "torch" else make_package
        make(Compiler(journal, package, run["jobs"]), run["check"])
    shutil.rmtree(str(TREE), ignore_errors=True)


def main() -> int:
    package = json.loads(Path("/recipe/package.json").read_text(encoding="utf-8"))
    run = json.loads(Path("/run/secrets/run").read_text(encoding="utf-8"))
    os.environ.pop("PYTHONPATH", None)  # That of host-python, not the build's.
    # PyTorch's generators write sets in hash order, so each build would compile other code.
    os.environ["PYTHONHASHSEED"] = "0"
    os.environ.update(package["env"], **run["env"])
    record = Path("/cache/runs", run["name"])
    record.parent.mkdir(parents=True, exist_ok=True)
    journal = Journal(Path(f"{record}.log"))
    try:
        with Meter(Path(f"{record}.json")):
            make_artifacts(journal, package, run)
    except StepFailed as failure:
        journal.tell("error", str(failure))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
