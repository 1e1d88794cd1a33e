"""The offline cache's interpreters and pip, as the Dockerfile takes them."""

from farm.engine.buildx import Inputs
from farm.kit.pythons import interpreter
from farm.kit.wheels import pip_wheel
from farm.model.recipe import Recipe


def python_inputs(recipe: Recipe, cross: bool) -> Inputs:
    if not recipe.image.standalone_python:
        return Inputs()
    machines = {"python": "aarch64"} | ({"host-python": "x86_64"} if cross else {})
    python = recipe.target.python
    return Inputs(contexts={name: interpreter(python, kind) for name, kind in machines.items()})


def installer_inputs(recipe: Recipe) -> Inputs:
    """For docker/scripts/install-wheels. Under the name `pip` it would change torch's image."""
    return Inputs(contexts={"installer": pip_wheel(recipe.target.python).parent})
