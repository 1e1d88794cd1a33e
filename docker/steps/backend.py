"""backend.py HOOK: call a hook of the project's PEP 517 backend, in the build's own Python.

With `build_wheel --answer`, setuptools' backend also tells its requirements, in the same run.
"""

import atexit
import gc
import importlib
import json
import os
import sys
from functools import reduce
from pathlib import Path
from typing import Any, List

REQUIREMENTS = Path("/tmp/requirements.json")


def read_project() -> Any:
    return json.loads(Path("/recipe/project.json").read_text(encoding="utf-8"))


def load() -> Any:
    project = read_project()
    sys.path[0:1] = [str(Path(folder).absolute()) for folder in project["backend_path"]]
    module, _, attributes = project["backend"].partition(":")
    return reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))


def not_brought() -> List[str]:
    asked = json.loads(REQUIREMENTS.read_text(encoding="utf-8"))
    return sorted(set(asked) - set(read_project()["brought"]))


def answer_during_setup() -> None:
    """Makes setup() write what get_requires_for_build_wheel would, and stop if any is missing."""
    setuptools: Any = importlib.import_module("setuptools")
    meta: Any = importlib.import_module("setuptools.build_meta")
    original, ask = setuptools.setup, getattr(setuptools, "_install_setup_requires", None)
    if not ask:
        return

    def setup(**attributes: Any) -> Any:
        asked = []
        try:
            with meta.Distribution.patch():
                ask(attributes)
        except meta.SetupRequirementsError as error:
            asked = error.specifiers
        REQUIREMENTS.write_text(json.dumps(asked), encoding="utf-8")
        if not_brought():
            sys.exit("setup.py needs further packages, so it will be run again with them.")
        return original(**attributes)

    setuptools.setup = setup


def build_wheel(is_answering: bool) -> None:
    is_built = False

    @atexit.register  # The first to be registered is the last to run.
    def skip_teardown() -> None:
        """Taking torch's modules and libraries apart costs seconds under QEMU."""
        if is_built:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    backend = load()
    if is_answering:
        answer_during_setup()
    Path("dist").mkdir(exist_ok=True)
    backend.build_wheel(str(Path("dist").absolute()))
    is_built = True


if __name__ == "__main__":
    gc.set_threshold(200_000)  # Importing torch makes many objects and hardly any garbage.
    if sys.argv[1] == "build_wheel":
        build_wheel("--answer" in sys.argv)
    else:
        answer: Any = getattr(load(), "get_requires_for_build_wheel", list)()
        REQUIREMENTS.write_text(json.dumps(answer), encoding="utf-8")
