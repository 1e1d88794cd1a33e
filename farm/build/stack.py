"""What users call a build: a torch build and package builds, tried together and linked as one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from farm.build import records, toolchain
from farm.build.identity import Identity, identify, package_build_id
from farm.build.importing import import_all
from farm.build.package_build import build_package, try_without_torch
from farm.build.package_sources import PackageSource, in_build_order, warn_of_other_torches
from farm.build.planning import Options, make_plan
from farm.build.session import Session, start
from farm.build.toolchain import Toolchain
from farm.build.torch_build import build_torch
from farm.engine.log import Display
from farm.errors import InputError
from farm.files import linked_into
from farm.model.manifest import Manifest, Usage
from farm.model.recipe import Recipe
from farm.selection.packages import two_of_one_name
from farm.sources import trees
from farm.store import Store, packages
from farm.wheel_files import parse_name


def build(recipe: Recipe, options: Options, store: Store, display: Display) -> Manifest:
    """Return the stored build of this recipe, making whatever part of it is missing."""
    identity = identify(recipe)
    if not identity.packages and recipe.torch_build:
        return _shared_torch(recipe, identity, options, store, display)
    if not identity.packages:
        if not (options.rebuild or store.find(identity.id)):
            _link_torch_alone(recipe, identity.id, store, display)
        return build_torch(recipe, identity, options, store, display)
    with store.turn(identity.id, display.phase) as scratch:
        if not options.rebuild and (stored := store.find_whole(identity.id)):
            return stored
        display.phase("getting the packages' sources")
        sources = in_build_order(recipe.packages[1:], identity.pins, scratch)
        warn_of_other_torches(sources, recipe)
        if recipe.compiles_torch and not store.having_torch(identity.torch):  # Torch is hours away.
            with start(identity.id, recipe, options, store, scratch, display) as session:
                for source in sources:
                    try_without_torch(source, recipe, session)
        torch = _shared_torch(recipe, identity, options, store, display)
        with start(identity.id, recipe, options, store, scratch, display) as session:
            return _Stack(recipe, identity, torch, session, store).make(sources)


def parts(recipe: Recipe, options: Options, store: Store) -> list[str]:
    """The packages that `build` may have to compile, for a progress line."""
    others = [package.name for package in recipe.packages[1:]]
    identity = identify(recipe, offline=True)
    if not options.rebuild and store.find(identity.id):
        return []
    is_due = (options.rebuild and not others) or not store.having_torch(identity.torch)
    return ["torch", *others] if recipe.compiles_torch and is_due else others


def must_compile_torch(recipe: Recipe, store: Store) -> bool:
    return recipe.compiles_torch and not store.having_torch(identify(recipe).torch)


def _link_torch_alone(recipe: Recipe, torch_id: str, store: Store, display: Display) -> None:
    """A pull can bring a build with packages, and not the build of its torch."""
    with store.turn(torch_id, display.phase) as scratch:
        stack = None if store.find(torch_id) else _first_intact(store.having_torch(torch_id), store)
        if not stack:
            return
        own = [each for each in stack.artifacts if each.name in ("torch", "libtorch")]
        links = linked_into(scratch / "links", (each.path for each in own))
        alone: dict[str, object] = {
            "id": torch_id,
            "plan": make_plan(recipe, torch_id, stack.plan.mode, stack.plan.jobs),
            "artifacts": tuple(a.model_copy(update={"path": links / a.path.name}) for a in own),
            "sources": tuple(pin for pin in stack.sources if pin.package == "torch"),
            **dict.fromkeys(("usage", "last_run"), Usage(runs=0)),
            "torch_build": None,
            "package_builds": {},
        }
        store.add(stack.model_copy(update=alone), scratch)


def _shared_torch(
    recipe: Recipe, identity: Identity, options: Options, store: Store, display: Display
) -> Manifest:
    """From any build that has it. Others may share it, so only damage has it compiled again."""
    having = store.having_torch(identity.torch)
    if build := _first_intact(sorted(having, key=lambda each: each.id != identity.torch), store):
        return build
    if recipe.torch_build:
        message = f"The files of build {identity.torch} are missing, or not those that were built."
        raise InputError("damaged-build", message, "Run its `farm build` with --rebuild.")
    return build_torch(
        recipe, identity, replace(options, rebuild=options.rebuild or bool(having)), store, display
    )


def _first_intact(builds: Sequence[Manifest], store: Store) -> Manifest | None:
    return next((build for build in builds if store.is_intact(store.use(build).id)), None)


class _Stack:
    def __init__(
        self, recipe: Recipe, identity: Identity, torch: Manifest, session: Session, store: Store
    ) -> None:
        self._recipe, self._identity, self._torch = recipe, identity, torch
        self._session, self._store = session, store
        self._torch_wheel = next(wheel for wheel in torch.wheels if wheel.name == "torch")
        self._ids: dict[str, str] = {}
        self._wheels: dict[str, Path] = {}
        self._against: dict[str, set[str]] = {}

    def make(self, sources: Sequence[PackageSource]) -> Manifest:
        for source in sources:
            self._add(source)
        tools = toolchain.prepare(self._session, self._recipe, self._recipe.packages[0])
        wheels = list(self._wheels.values())
        import_all(self._torch_wheel.path, wheels, self._recipe, self._session, tools)
        return self._store.add(self._manifest(tools), self._session.scratch)

    def _add(self, source: PackageSource) -> None:
        name, session = source.package.name, self._session
        self._against[name] = set(source.after).union(*map(self._against.__getitem__, source.after))
        needed = sorted(self._against[name])
        own, torch = self._identity.packages[name], self._torch_wheel
        self._ids[name] = package_build_id(own, torch.sha256, map(self._ids.__getitem__, needed))
        wheel = None if session.options.rebuild else packages.find(self._store, self._ids[name])
        if not wheel:
            against = [torch.path, *(self._wheels[other] for other in needed)]
            made = build_package(source, against, self._recipe, session, self._store)
            wheel = packages.add(self._store, self._ids[name], made)
        project = parse_name(wheel.name).project
        for other, taken in {"torch": torch.path, **self._wheels}.items():
            if parse_name(taken.name).project == project:
                raise two_of_one_name(project, other, name)
        self._wheels[name] = wheel

    def _manifest(self, tools: Toolchain) -> Manifest:
        """Under the names that the wheels gave."""
        torch, recipe = self._torch, self._recipe
        names = {typed: parse_name(wheel.name).project for typed, wheel in self._wheels.items()}
        order = sorted(names, key=list(self._identity.packages).index)
        files = [self._torch_wheel.path, *(self._wheels[typed] for typed in order)]
        files += [torch.libtorch.path] if torch.libtorch else []
        links = linked_into(self._session.scratch / "links", files)
        pins = [pin for pin in torch.sources if pin.package == "torch"]
        sources = {package.name: package.source for package in recipe.packages}
        for typed in order:
            pin = trees.with_submodules(sources[typed], self._identity.pins[typed])
            pins.append(pin.model_copy(update={"package": names[typed]}))
        made = records.manifest(recipe, pins, [links / f.name for f in files], self._session, tools)
        plan = torch.plan.model_dump(include={"env", "cmake", "features", "left_out", "compiler"})
        plan["edits"] = (
            *(edit for edit in torch.plan.edits if edit.package == "torch"),
            *(edit for edit in made.plan.edits if edit.package != "torch"),
        )
        plan["packages"] = ("torch", *(names[typed] for typed in order))
        of_torch = {key: v for key, v in (torch.plan.switches or {}).items() if ":" not in key}
        plan["switches"] = None if torch.plan.switches is None else of_torch | recipe.switches
        shared = {
            "plan": made.plan.model_copy(update=plan),
            "features": torch.features,
            "private_blas": torch.private_blas,
            "usage": made.usage.model_copy(update={"builders": torch.usage.builders}),
            "torch_build": self._identity.torch,
            "package_builds": {names[typed]: self._ids[typed] for typed in order},
        }
        return made.model_copy(update=shared)
