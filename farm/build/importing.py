"""Imports wheels on a stock system, with the very dependencies that a board will be sent."""

import json
from collections.abc import Sequence
from pathlib import Path

from farm.build import toolchain
from farm.build.session import Session
from farm.build.toolchain import Toolchain
from farm.engine import buildx
from farm.engine.dockerfile import beyond_torch
from farm.files import linked_into
from farm.kit.contexts import installer_inputs
from farm.model.recipe import Recipe
from farm.requirements.files import Requirements
from farm.requirements.locking import Locker, require_agreement
from farm.wheel_files import modules, parse_name


def import_all(
    torch: Path,
    packages: Sequence[Path],
    recipe: Recipe,
    session: Session,
    tools: Toolchain,
    stage: str = "imported",
) -> Path:
    """Returns the folder where docker/steps/first_import.py wrote torch's features."""
    session.log.display.phase("resolving the wheels' dependencies")
    require_agreement(packages, recipe.target.destination)
    lock = Locker().lock([torch, *packages], recipe.target.destination, Requirements())
    layers = {"torch": [torch], "dependencies": [each.path for each in lock], "packages": packages}
    folder = session.scratch / "layers"
    contexts = {name: linked_into(folder / name, files) for name, files in layers.items()}
    imports = {" ".join(map(str, parse_name(each.name)[:2])): modules(each) for each in packages}
    arguments = {
        "RUN_PACKAGES": " ".join(beyond_torch(recipe, "stock_packages")),
        "MODULES": json.dumps(imports),
        "ATTEMPT": session.name if session.options.rebuild else "",
    }
    inputs = tools.inputs | installer_inputs(recipe) | buildx.Inputs(arguments, contexts)
    session.log.display.phase("installing the wheels on a stock system")
    return toolchain.export(session, stage, inputs)
