"""What a package needs that is built against torch, and not torch itself."""

import os
import re
import shutil
from pathlib import Path
from typing import Any, Dict, List

from backend import REQUIREMENTS, not_brought, read_project
from compiler import Compiler
from journal import StepFailed

BACKEND = "python -B /opt/steps/backend.py"
BUILD = f"{BACKEND} build_wheel"
SETUPTOOLS = ("setuptools.build_meta", "setuptools.build_meta:__legacy__")
# Such a setup.py can tell the two hooks apart, or asks for packages outside setup().
MAY_ANSWER_OTHERWISE = re.compile(rb"argv|fetch_build_eggs")
LAYERS = ("/layers/torch/opt/venv", "/layers/dependencies/opt/venv")
NEEDS_TORCH = re.compile(r"Requires-Dist: *torch(?![\w.-])", re.IGNORECASE)


def prepare(package: Dict[str, Any]) -> None:
    sites = [site for layer in LAYERS for site in Path(layer).glob("lib/python*/site-packages")]
    os.environ["PYTHONPATH"] = ":".join(map(str, sites))
    os.environ["PATH"] += "".join(f":{layer}/bin" for layer in LAYERS)  # After the fast tools.
    _cache_compiles()
    stand_in_for_the_driver()
    shutil.rmtree("dist", ignore_errors=True)
    if not package["build"]:
        package["build"] = BUILD
        _stand_in_for_git(package["source"]["tag"] or "")


def further_requirements(compiler: Compiler) -> List[str]:
    """Those that the backend asks for once it runs, and that were not brought.

    Each run of a setup.py may import torch under QEMU. So where one run can both answer and build,
    this compiles the wheel too.
    """
    if not read_project()["backend"]:
        return []
    if _can_answer_while_building(compiler.package):
        try:
            compiler.require("compiling", [*BACKEND.split(), "build_wheel", "--answer"])
            compiler.is_built = True
        except StepFailed:
            if not _answer(compiler):
                raise
    return _answer(compiler)


def _can_answer_while_building(package: Dict[str, Any]) -> bool:
    project, script = read_project(), Path("setup.py")
    return (
        package["build"] == BUILD
        and project["backend"] in SETUPTOOLS
        and not project["backend_path"]
        and not (script.exists() and MAY_ANSWER_OTHERWISE.search(script.read_bytes()))
    )


def _answer(compiler: Compiler) -> List[str]:
    """The hook itself is called unless a build has come as far as setup()."""
    hook = [*BACKEND.split(), "get_requires_for_build_wheel"]
    if not REQUIREMENTS.exists() and not compiler.journal.run(hook):
        raise StepFailed(f"{compiler.package['name']} stopped before compiling")
    return not_brought()


def pin_to_torch(tree: Path) -> None:
    """C++ has no stable ABI, so pip must never pair the wheel with another torch."""
    (metadata,) = tree.glob("*.dist-info/METADATA")
    head, _, description = metadata.read_text(encoding="utf-8").partition("\n\n")
    pin = f"Requires-Dist: torch=={read_project()['torch']}"
    lines = [line for line in head.rstrip("\n").split("\n") if not NEEDS_TORCH.match(line)]
    metadata.write_text("\n".join([*lines, pin, "", description]), encoding="utf-8")


def _cache_compiles() -> None:
    """torch's extension builder knows no launcher, so ccache takes the compilers' names."""
    folder = Path("/tmp/compilers")
    folder.mkdir()
    for name in (os.environ["CC"], os.environ["CXX"]):
        if "PRECOMPILE" in os.environ:
            script = f'#!/bin/sh\nexec sh /opt/steps/precompile {shutil.which(name)} "$@"\n'
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        else:
            (folder / name).symlink_to("/opt/ccache/bin/ccache")
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    if os.environ.get("CUDACXX"):
        os.environ["PYTORCH_NVCC"] = "/opt/farm/launch-nvcc"


def stand_in_for_the_driver() -> None:
    """An extension's build imports torch, which may need libcuda. The toolkit has a stub of it."""
    stub, driver = Path("/usr/local/cuda/lib64/stubs/libcuda.so"), Path("/usr/lib/libcuda.so.1")
    if stub.exists() and not os.path.lexists(str(driver)):
        driver.symlink_to(stub)


def _stand_in_for_git(tag: str) -> None:
    """setuptools-scm would ask the repository, which stays behind."""
    if not Path("PKG-INFO").exists():
        release = re.fullmatch(r"v?(\d+(\.\d+)+)", tag)
        os.environ.setdefault(
            "SETUPTOOLS_SCM_PRETEND_VERSION", release.group(1) if release else "0"
        )
