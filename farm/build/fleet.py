"""From Specs to the recipes of their builds. Boards that need the same binaries share one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from farm.build.identity import identify
from farm.catalog import Catalog, Request
from farm.errors import InputError, LabError
from farm.model.manifest import Manifest
from farm.model.recipe import Recipe
from farm.model.spec import Spec
from farm.model.target import Target
from farm.selection.fitting import Need, fitting
from farm.selection.locations import request_for
from farm.selection.specs import request_of
from farm.store import Store


@dataclass
class Shared:
    id: str
    what: Recipe | Manifest  # The second if all its boards name a finished `build`.
    boards: dict[str, Target] = field(default_factory=dict)
    specs: dict[Spec, list[str]] = field(default_factory=dict)  # Each with its boards.

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.what.warnings if isinstance(self.what, Recipe) else ()


@dataclass(frozen=True)
class Distinct:
    builds: list[Shared]
    unreachable_sources: dict[str, LabError]  # By board.


def request_in(catalog: Catalog, store: Store, spec: Spec, offline: bool) -> Request:
    """The flags can name a stored build's torch."""
    if not spec.torch_from:
        return request_of(catalog, spec, offline)
    stored = store.get(spec.torch_from)
    _target_of(catalog, stored, spec, "Leave out --target, --jetpack and --python.")
    return request_of(catalog, spec, offline, request_for(stored))


def distinct_builds(
    catalog: Catalog, store: Store, specs: Sequence[Spec], offline: bool
) -> Distinct:
    """Bad input stops all of them, since it shows in seconds and a build takes hours."""
    resolved = {spec: _resolve(catalog, store, spec, offline) for spec in dict.fromkeys(specs)}
    builds: dict[str, Shared] = {}
    failed = {}
    for spec in specs:
        assert spec.host
        if isinstance(found := resolved[spec], LabError):
            failed[spec.host] = found
        else:
            build_id, what, target = found
            shared = builds.setdefault(build_id, Shared(build_id, what))
            if isinstance(shared.what, Manifest):
                shared.what = what
            shared.boards[spec.host] = target
            shared.specs.setdefault(spec, []).append(spec.host)
    return Distinct(list(builds.values()), failed)


def _resolve(
    catalog: Catalog, store: Store, spec: Spec, offline: bool
) -> tuple[str, Recipe | Manifest, Target] | LabError:
    try:
        if spec.build:
            stored = store.use(store.get(spec.build))
            return stored.id, stored, _target_of(catalog, stored, spec, "Correct its `build`.")
        recipe = catalog.resolve(request_of(catalog, spec, offline))
        return identify(recipe, offline).id, recipe, recipe.target
    except InputError as error:
        raise InputError(error.code, f"{spec.host}: {error.message}", error.fix) from error
    except LabError as error:
        return error


def _target_of(catalog: Catalog, stored: Manifest, spec: Spec, fix: str) -> Target:
    """Where the Spec says again what the stored build is for, the two must agree."""
    plan = stored.plan
    name = spec.target or plan.target
    jetpack = spec.jetpack or (catalog.target(name).jetpack and plan.jetpack)
    wanted = catalog.target(name, jetpack, spec.python or plan.python)
    if not fitting([stored], Need(wanted, machine="", python=wanted.python)):
        message = (
            f"Build {stored.id} is for {plan.target} on {plan.platform}, Python {plan.python}."
        )
        raise InputError("usage", message, fix)
    return wanted
