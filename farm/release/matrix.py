"""From an inventory to jobs: each distinct binary is built once, and each board is validated."""

from collections.abc import Callable, Sequence

from pydantic import Field

from farm.catalog import Catalog, Request
from farm.errors import InputError
from farm.model.board import Device
from farm.model.recipe import Recipe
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

    @property
    def command(self) -> list[str]:
        flags = self.model_dump(include={"target", "jetpack", "python", "torch", "companions"})
        words = (word for name, value in flags.items() if value for word in (f"--{name}", value))
        return ["farm", "build", *words]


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


def plan(
    catalog: Catalog,
    devices: Sequence[Device],
    torch: str | None,
    companions: Sequence[str],
    identify: Callable[[Recipe], str],
) -> Matrix:
    """`identify` gives a recipe's build id, which is what makes two binaries the same."""
    if len(devices) > MAX_JOBS:
        message = f"There are {len(devices)} boards, and a GitHub matrix holds {MAX_JOBS} jobs."
        raise InputError("matrix-too-large", message, "Run one --group at a time.")
    resolved: dict[str, tuple[Recipe, str]] = {}
    builds: dict[str, BuildJob] = {}
    validations = []
    for device in devices:
        request = Request(
            target=device.target or "",
            jetpack=device.jetpack,
            python=device.python,
            torch=torch,
            companions=tuple(companions),
        )
        if (key := request.model_dump_json()) not in resolved:
            recipe = _resolve(catalog, device, request)
            resolved[key] = recipe, identify(recipe)
        recipe, build_id = resolved[key]
        job = builds.get(build_id) or _build_job(build_id, recipe)
        builds[build_id] = job.model_copy(update={"hosts": (*job.hosts, device.name)})
        validations.append(ValidateJob(host=device.name, build=build_id, **_board(recipe)))
    return Matrix(build=tuple(builds.values()), validations=tuple(validations))


def _resolve(catalog: Catalog, device: Device, request: Request) -> Recipe:
    if not device.target:
        message = f"{device.name} has no target, so there is nothing to build for it."
        raise InputError("usage", message, "List it in the inventory, with a `target`.")
    try:
        return catalog.resolve(request)
    except InputError as error:
        raise InputError(error.code, f"{device.name}: {error.message}", error.fix) from error


def _board(recipe: Recipe) -> dict[str, str]:
    return {"target": recipe.target.name} | recipe.target.model_dump(include={"jetpack", "python"})


def _build_job(build_id: str, recipe: Recipe) -> BuildJob:
    torch, *companions = recipe.packages
    return BuildJob(
        id=build_id,
        name=f"torch {torch.version}, Python {recipe.target.python}",
        torch=recipe.torch,
        companions=",".join(package.name for package in companions),
        hosts=(),
        **_board(recipe),
    )
