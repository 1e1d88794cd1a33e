"""From an inventory to jobs: each distinct binary is built once, and each board is validated."""

import os
import warnings
from collections.abc import Sequence

from pydantic import Field

from farm.build.fleet import Shared, distinct_builds
from farm.build.identity import identify
from farm.catalog import Catalog
from farm.errors import InputError, without_secrets
from farm.model.recipe import Recipe
from farm.model.spec import Spec
from farm.model.target import Target
from farm.model.value import Value
from farm.registry.lookup import Lookup
from farm.selection.packages import build_switches
from farm.store import Store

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


class CompileJob(Value):
    id: str  # This, the name and the hosts are those of the first build that needs this torch.
    shard: str
    name: str
    hosts: tuple[str, ...]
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
    shares: tuple[CompileJob, ...] | None = None  # None unless shares were asked for.

    def for_github(self) -> dict[str, dict[str, list[dict[str, object]]]]:
        matrices = {"compile": self.shares, "build": self.build, "validate": self.validations}
        return {
            name: {"include": [job.model_dump(mode="json") for job in jobs]}
            for name, jobs in matrices.items()
            if jobs is not None
        }


def plan(
    catalog: Catalog,
    specs: Sequence[Spec],
    exact: bool,
    store: Store,
    flags: Spec,
    lookup: Lookup,
    shards: int | None = None,
) -> Matrix:
    """With `exact`, sources are looked up, so that the ids are those that the builds will have."""
    if len(specs) > MAX_JOBS:
        message = f"There are {len(specs)} boards, and a GitHub matrix holds {MAX_JOBS} jobs."
        raise InputError("matrix-too-large", message, "Run one --group at a time.")
    lookup.provide_named(spec.build for spec in specs)
    found = distinct_builds(catalog, store, specs, offline=not exact)
    # These boards keep their jobs, which then fail on their own and stop no other.
    unsure = [spec for spec in specs if spec.host in found.unreachable_sources]
    builds = found.builds + distinct_builds(catalog, store, unsure, offline=True).builds
    for host, error in found.unreachable_sources.items():
        warnings.warn(f"{host}: {error.message}", stacklevel=1)
    for text in (text for each in builds for text in each.warnings):
        warnings.warn(text, stacklevel=1)
    validations = {
        host: ValidateJob(host=host, build=build.id, **_board(target))
        for build in builds
        for host, target in build.boards.items()
    }
    in_order = tuple(validations[spec.host] for spec in specs if spec.host)
    return Matrix(
        build=tuple(_build_job(each, flags) for each in builds),
        validations=in_order,
        shares=_compile_jobs(_compiling(builds, store, lookup), flags, shards) if shards else None,
    )


def _compiling(builds: Sequence[Shared], store: Store, lookup: Lookup) -> list[Shared]:
    """One build for each torch that must be compiled and that neither store nor registry has."""
    by_torch: dict[str, Shared] = {}
    for build in builds:
        if isinstance(build.what, Recipe) and build.what.compiles_torch:
            # Always offline, since an exact plan has just looked up all that it could.
            by_torch.setdefault(identify(build.what, offline=True).torch, build)
    stored = {torch for build in store.builds() for torch in (build.id, build.torch_build)}
    return [b for torch, b in by_torch.items() if not (torch in stored or lookup.has_torch(torch))]


def _compile_jobs(builds: Sequence[Shared], flags: Spec, shards: int) -> tuple[CompileJob, ...]:
    if (count := len(builds) * shards) > MAX_JOBS:
        message = (
            f"{len(builds)} builds of PyTorch in {shards} shares each are {count} jobs, "
            f"and a GitHub matrix holds {MAX_JOBS}."
        )
        fix = f"Give --shards {MAX_JOBS // len(builds)} or less, or run one --group at a time."
        raise InputError("matrix-too-large", message, fix)
    return tuple(
        CompileJob(
            id=job.id,
            shard=shard,
            name=job.name,
            hosts=job.hosts,
            command=(*job.command, "--shard", shard),
        )
        for job in (_build_job(each, flags) for each in builds)
        for shard in (f"{number}/{shards}" for number in range(1, shards + 1))
    )


def _board(target: Target) -> dict[str, str]:
    return {"target": target.name} | target.model_dump(include={"jetpack", "python"})


def _build_job(build: Shared, flags: Spec) -> BuildJob:
    what, (host, target) = build.what, next(iter(build.boards.items()))
    if isinstance(what, Recipe):
        torch, *others = what.packages
        release, version = what.torch, torch.version
        packages = [without_secrets(what.typed.get(each.name, each.name)) for each in others]
    else:
        release, packages = what.plan.torch, list(what.plan.packages[1:])
        version = next((each.version for each in what.wheels if each.name == "torch"), release)
    if isinstance(what, Recipe) and not _needs_the_inventory(list(build.specs), what):
        options = [*_board(target).items(), ("torch", release)]
        options += [("with", package) for package in packages]
        options += [("set", without_secrets("=".join(each))) for each in what.switches.items()]
        spec = next((each for each in build.specs if each.declared_files), Spec())
        options += [("requirements", os.path.relpath(file)) for file in spec.declared_files]
    else:
        inventory = next(iter(build.specs)).inventory
        options = [("inventory", os.path.relpath(inventory))] if inventory else []
        options += [("host", ",".join(build.boards)), ("torch", (flags.torch or "").strip())]
        options += [("with", without_secrets(each).strip()) for each in flags.packages or ()]
    words = (word for name, value in options if value for word in (f"--{name}", value))
    return BuildJob(
        id=build.id,
        name=f"torch {version}, Python {target.python}",
        torch=release,
        companions=",".join(packages),
        hosts=tuple(build.boards),
        host=host,
        command=("farm", "build", *words),
        **_board(target),
    )


def _needs_the_inventory(specs: Sequence[Spec], recipe: Recipe) -> bool:
    """Whether the boards ask for more than the flags of one `farm build --target` can say."""
    if any(each.torch_wheel or each.sources or each.build or each.programs for each in specs):
        return True
    requiring = [each for each in specs if each.declared_files]
    names = [package.name for package in recipe.packages]
    return len({each.declared_files for each in requiring}) > 1 or any(
        each.system_site_packages or build_switches(each, names) != dict(each.switches or ())
        for each in requiring
    )
