"""Turns one package's source, the working folder, into its artifacts in /out.

Runs inside the image, on Python 3.6 or later. /recipe/package.json is a farm.model.Package, and
the `run` secret holds what must not be part of BuildKit's cache key, such as the number of jobs.
"""

import json
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Dict, Optional

import blas
import costs
import extension
import fingerprint
import libraries
import libtorch
import program
import wheels
from backend import read_project
from check import check
from compiler import IS_CROSS, Compiler
from configured import Configured, configure
from journal import Journal, StepFailed
from shares import compile_shares
from source import apply_edit, apply_patch
from tree import Tree, given_source
from usage import Meter

OUT = Path("/out")
RUNS = Path("/cache/runs")
TREE = Path("/tmp/wheel")


def install(journal: Journal, wheel: Path) -> None:
    site = next(Path("/opt/venv/lib").glob("python*/site-packages"))
    wheels.unpack(wheel, site)
    if IS_CROSS:  # Under QEMU, making bytecode is most of an import.
        package = str(site / wheel.name.partition("-")[0])
        journal.run([sys.executable, "-m", "compileall", "-qq", "-j0", package])


def preset_cmake_variables(variables: Dict[str, str]) -> None:
    """setup.py passes on only some names, but CMake itself reads a toolchain file."""
    presets = Path("/tmp/presets.cmake")
    quoted = {name: re.sub(r'[\\"$]', r"\\\g<0>", value) for name, value in variables.items()}
    lines = [f'set({name} "{value}" CACHE STRING "")\n' for name, value in quoted.items()]
    presets.write_text("".join(lines), encoding="utf-8")
    os.utime(str(presets), (1, 1))  # A newer file would make a kept tree configure again.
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
    wheel = compiler.compile_wheel()
    finish_files(compiler, wheel)
    wheels.pack(TREE, OUT / wheel.name)


def finish_files(compiler: Compiler, wheel: Path) -> None:
    journal, package = compiler.journal, compiler.package
    compiler.watcher.tell_cache_counts()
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


def make_torch(compiler: Compiler, run: Dict[str, Any]) -> None:
    with given_source():
        change_source(compiler.journal, compiler.package)
        prepare(compiler.journal, compiler.package)
    goal = run["goal"]
    configured = configure(compiler, Tree(compiler.package, run), keep_going=goal == "check")
    if goal == "build":
        finish_torch(compiler, configured)
    elif not configured:
        raise StepFailed("a check or a share needs a build that CMake configures for ninja")
    elif goal == "check":
        check(configured, OUT)
    elif goal == "shares":
        compile_shares(configured, run["numbers"], run["count"], OUT)
    else:
        fingerprint.write(configured, OUT)
    if configured and goal != "check":
        costs.record(configured, RUNS / f"{run['name']}.costs")


def finish_torch(compiler: Compiler, configured: Optional[Configured]) -> None:
    if configured:
        configured.compile_sample()
    wheel = compiler.compile_wheel()
    if configured:
        compiler.watcher.cache.add_hits(configured.count_kept_objects())
    finish_files(compiler, wheel)
    with ThreadPoolExecutor() as meanwhile:
        archive = meanwhile.submit(libtorch.pack, TREE, wheel, OUT)
        wheels.pack(TREE, OUT / wheel.name)
        install(compiler.journal, OUT / wheel.name)  # The import stage would do it under QEMU.
        archive.result()
    wheel.unlink()  # It is large, and the tree is kept.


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
    elif package["name"] == "torch":
        make_torch(Compiler(journal, package, run["jobs"]), run)
    else:
        change_source(journal, package)
        make_package(Compiler(journal, package, run["jobs"]), run["goal"] == "check")
    shutil.rmtree(str(TREE), ignore_errors=True)


def main() -> int:
    package = json.loads(Path("/recipe/package.json").read_text(encoding="utf-8"))
    run = json.loads(Path("/run/secrets/run").read_text(encoding="utf-8"))
    os.environ.pop("PYTHONPATH", None)  # That of host-python, not the build's.
    # PyTorch's generators write sets in hash order, so each build would compile other code.
    os.environ["PYTHONHASHSEED"] = "0"
    os.environ.update(package["env"], **run["env"])
    record = RUNS / run["name"]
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
