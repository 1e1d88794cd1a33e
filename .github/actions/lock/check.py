"""Runs `farm lock` with an empty store, so it first pulls each `build` that a board declares."""

import os
import subprocess
import sys
from pathlib import Path

from farm.devices import inventory
from farm.errors import FarmError, LabError
from farm.model.spec import Spec
from farm.selection.specs import spec_of

INVENTORY, TORCH, WITH = (os.environ[name] for name in ("INVENTORY", "TORCH", "WITH"))


def farm(*arguments: str) -> int:
    return subprocess.run(["farm", *arguments, "--inventory", INVENTORY]).returncode


def lock(*boards: str) -> int:
    return farm("lock", *boards, "--torch", TORCH, "--with", WITH)


def main() -> int:
    try:
        specs = [spec_of(each, Spec(torch=TORCH)) for each in inventory.load(Path(INVENTORY))]
    except FarmError:
        specs = []  # `farm lock` says what is wrong.
    named = {str(spec.host): spec.build for spec in specs if spec.build}
    if not named:
        return lock("--all")
    why = "the inventory has no registry to take it from"
    if registry := os.environ.get("REGISTRY"):
        code = farm("pull", *(f"--build={build}" for build in set(named.values())))
        # A wrong id or signature is a fault of the pull request. A closed registry is not.
        if code != LabError.exit_code:
            return code or lock("--all")
        why = f"this runner cannot read {registry}"
    print(f"::warning::Not checked: {', '.join(named)}. Each declares a `build`, and {why}.")
    others = [f"--host={spec.host}" for spec in specs if not spec.build]
    return lock(*others) if others else 0


sys.exit(main())
