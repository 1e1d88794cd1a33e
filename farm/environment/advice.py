"""The `farm validate` command that lifts a refusal."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from farm.catalog import Catalog
from farm.environment.checks import home_of
from farm.model.board import EMULATOR
from farm.model.evidence import Failure
from farm.model.spec import Spec
from farm.onboard.releases import DEFAULT_PREFIX
from farm.paths import store_dir
from farm.store import Store


def command_to_validate(
    build: str, failure: Failure | None, spec: Spec, flags: Spec, store: Store, catalog: Catalog
) -> str:
    """A failure is cleared only on its own board, and by the tests or the model that failed."""
    is_usual = spec.host == EMULATOR or spec.inventory == Path("inventory.yaml").absolute()
    options = [
        ("--host", failure.host if failure else spec.host or "NAME"),
        ("--build", build),
        ("--inventory", not is_usual and spec.inventory),
        ("--store", store.root != store_dir() and store.root),
        *(("--catalog", folder) for folder in catalog.own_folders),
        ("--prefix", spec.prefix != DEFAULT_PREFIX and spec.prefix),
        *(("-r", path) for path in flags.requirement_files),
        *(("--require", word) for word in flags.requirements),
        *_undeclared(failure, spec),
    ]
    words = [word for flag, value in options if value for word in (flag, str(value))]
    words += ["--system-site-packages"] * bool(spec.system_site_packages)
    return shlex.join(["farm", "validate", *words])


def _undeclared(failure: Failure | None, spec: Spec) -> Iterator[tuple[str, object]]:
    if failure and (check := failure.check) and not check.declared:
        flag = "--tests" if check.suite == "user" else "--model"
        yield flag, os.path.relpath(home_of(spec) / check.name)
        yield "--model-steps", check.steps
