"""Compiles the requirements that have no wheel. They belong to the lock, and to no build."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from farm.build.fleet import request_in
from farm.build.identity import identify
from farm.build.package_build import build_package, try_without_torch
from farm.build.package_sources import in_build_order
from farm.build.planning import Options
from farm.build.session import start
from farm.engine.log import Display
from farm.environment import preview, sites
from farm.environment.preview import Preview
from farm.environment.resolver import Resolver
from farm.errors import InputError, LabError
from farm.model.manifest import Manifest
from farm.model.recipe import Recipe
from farm.model.spec import Spec
from farm.requirements.solution import Entry
from farm.store import compiled


class Required:
    """For all the boards of one command. A new Resolver sees what has been compiled meanwhile."""

    def __init__(self, new_resolver: Callable[[], Resolver], options: Options) -> None:
        self._new_resolver, self._options = new_resolver, options
        self._resolver = new_resolver()
        self._store = self._resolver.store
        self._unbuilt: dict[Spec, Recipe] = {}
        self._fresh: set[Path] = set()
        self.compiled: set[str] = set()  # Now or earlier.

    def foresee(self, spec: Spec, build_id: str) -> None:
        """Raise now what would otherwise show only after torch is compiled."""
        resolver = self._resolver
        if not (spec.has_requirements or (spec.packages and not spec.build)):
            return
        stored = next((each for each in resolver.builds() if each.id == build_id), None)
        try:
            if stored:
                found = preview.of_build(resolver, spec, stored)
            else:
                request = request_in(resolver.catalog, self._store, spec, offline=False)
                found = preview.of_request(resolver, spec, request)
        except LabError as error:  # Torch can be compiled all the same.
            warnings.warn(f"The requirements are not checked yet. {error}", stacklevel=1)
            return
        self._require_sound(found)
        if found.solution.to_compile and not stored:
            self._unbuilt[spec] = self._recipe(spec, found, found.solution.to_compile)

    def try_early(self, spec: Spec, display: Display) -> None:
        """Make their images and resolve their build requirements, since torch is hours away."""
        recipe = self._unbuilt.pop(spec, None)
        if not (recipe and recipe.compiles_torch):
            return
        identity = identify(recipe)
        if self._store.having_torch(identity.torch):
            return
        with (
            self._store.turn(identity.id, display.phase) as scratch,
            start(identity.id, recipe, self._options, self._store, scratch, display) as session,
        ):
            for source in in_build_order(recipe.packages[1:], identity.pins, scratch):
                try_without_torch(source, recipe, session)

    def compile(self, spec: Spec, display: Display, build: Manifest) -> None:
        """A compiled wheel can show that it needs more."""
        while spec.has_requirements:
            display.phase("locking the requirements")
            found = preview.of_build(self._new_resolver(), spec, build)
            self._require_sound(found)
            entries = [entry for entry in found.solution.entries if entry.key]
            keys = {entry.name: str(entry.key) for entry in entries}
            if not (keys and self._make(self._recipe(spec, found, entries), keys, build, display)):
                self.compiled.update(map(str, entries))
                return

    def _require_sound(self, found: Preview) -> None:
        if refusal := found.solution.refusal:
            raise refusal
        for text in found.solution.warnings:
            warnings.warn(text, stacklevel=1)
        names = [entry.name for entry in found.solution.entries if entry.origin != "build"]
        for key, value in self._resolver.flags.switches or ():
            if key.partition(":")[0] in names:
                message = f"--set {key} is for a requirement, and `validate` would not know of it."
                fix = (
                    f"Declare `set: {{{key}: {value}}}` in the inventory, or build it with --with."
                )
                raise InputError("bad-switch", message, fix)

    def _recipe(self, spec: Spec, found: Preview, entries: Sequence[Entry]) -> Recipe:
        catalog, wanted = self._resolver.catalog, self._resolver.requirements(spec)
        request = sites.compiling(catalog, found.request, found.solution, entries, wanted)
        return catalog.resolve(request)

    def _make(
        self, recipe: Recipe, keys: Mapping[str, str], build: Manifest, display: Display
    ) -> bool:
        """Compile those that are missing or stale. True if there were any."""
        identity, store = identify(recipe), self._store
        kept = compiled.wheels(store, build)
        wheels = {
            name: kept[key]
            for name, key in keys.items()
            if key in kept
            and compiled.recipe_of(kept[key]) == identity.packages[name]
            and (kept[key] in self._fresh or not self._options.rebuild)
        }
        if len(wheels) == len(keys):
            return False
        ours = [each.path for each in sorted(build.wheels, key=lambda w: w.name != "torch")]
        needs: dict[str, set[str]] = {}
        with (
            store.turn(identity.id, display.phase) as scratch,
            start(identity.id, recipe, self._options, store, scratch, display) as session,
        ):
            for source in in_build_order(recipe.packages[1:], identity.pins, scratch):
                name = source.package.name
                needs[name] = set(source.after).union(*map(needs.__getitem__, source.after))
                if name not in wheels:
                    against = [*ours, *(wheels[other] for other in sorted(needs[name]))]
                    made = build_package(source, against, recipe, session, store)
                    recipe_id = identity.packages[name]
                    wheels[name] = compiled.add(store, build, keys[name], made, recipe_id)
                    self._fresh.add(wheels[name])
        return True
