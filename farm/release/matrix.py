"""From an inventory to jobs: each distinct binary is built once, and each board is validated."""

import warnings
from collections.abc import Sequence

from pydantic import Field

from farm.build.fleet import Shared, distinct_builds
from farm.catalog import Catalog
from farm.errors import InputError, without_secrets
from farm.model.recipe import Recipe
from farm.model.spec import Spec
from farm.model.value import Value

MAX_JOBS = 256  # GitHub's limit for one matrix.


class BuildJob(Value):
    id: str
    name: str
    target: str
    jetpack: str | None
    python: str
    torch: str
    companions: str = Field(alias="with")  # One word, since a workflow passes it on as text.
    hosts: tuple[str, ...]
    host: str  # The first of them, for `farm build --host`.
    command: tuple[str, ...]


class ValidateJob(Value):
    host: str
    build: str
    target: str
    jetpack: str | None
    python: str


class Matrix(Value):
    build: tuple[BuildJob, ...]
    validations: tuple[ValidateJob, ...]

    def for_github(self) -> dict[str, dict[str, list[dict[str, object]]]]:
        return {
            "build": {"include": [job.model_dump(mode="json") for job in self.build]},
            "validate": {"include": [job.model_dump(mode="json") for job in self.validations]},
        }


def plan(catalog: Catalog, specs: Sequence[Spec], exact: bool) -> Matrix:
    """With `exact`, sources are looked up, so that the ids are those that the builds will have."""
    if len(specs) > MAX_JOBS:
        message = f"There are {len(specs)} boards, and a GitHub matrix holds {MAX_JOBS} jobs."
        raise InputError("matrix-too-large", message, "Run one --group at a time.")
    found = distinct_builds(catalog, specs, offline=not exact)
    # These boards keep their jobs, which then fail on their own and stop no other.
    unsure = [spec for spec in specs if spec.host in found.unreachable_sources]
    builds = found.builds + distinct_builds(catalog, unsure, offline=True).builds
    for host, error in found.unreachable_sources.items():
        warnings.warn(f"{host}: {error.message}", stacklevel=1)
    for text in (text for each in builds for text in each.recipe.warnings):
        warnings.warn(text, stacklevel=1)
    validations = {
        host: ValidateJob(host=host, build=build.id, **_board(recipe))
        for build in builds
        for host, recipe in build.boards.items()
    }
    in_order = tuple(validations[spec.host] for spec in specs if spec.host)
    return Matrix(build=tuple(map(_build_job, builds)), validations=in_order)


def _board(recipe: Recipe) -> dict[str, str]:
    return {"target": recipe.target.name} | recipe.target.model_dump(include={"jetpack", "python"})


def _build_job(build: Shared) -> BuildJob:
    recipe = build.recipe
    torch, *others = recipe.packages
    packages = [without_secrets(recipe.typed.get(each.name, each.name)) for each in others]
    flags = [*_board(recipe).items(), ("torch", recipe.torch)]
    flags += [("with", package) for package in packages]
    flags += [("set", without_secrets("=".join(each))) for each in recipe.switches.items()]
    words = (word for name, value in flags if value for word in (f"--{name}", value))
    return BuildJob(
        id=build.id,
        name=f"torch {torch.version}, Python {recipe.target.python}",
        torch=recipe.torch,
        companions=",".join(packages),
        hosts=tuple(build.boards),
        host=next(iter(build.boards)),
        command=("farm", "build", *words),
        **_board(recipe),
    )
