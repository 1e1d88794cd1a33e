"""`farm build` for boards of the inventory: one build's failure does not stop the others."""

import time
from collections.abc import Callable
from functools import partial
from typing import Literal

import typer

from farm.build import Options, build, check, dry_run
from farm.build.fleet import Distinct, Shared
from farm.build.programs import Programs
from farm.build.required import Required
from farm.build.stack import must_compile_torch
from farm.cli.builds import show, show_check, show_plan
from farm.cli.common import out, print_error, print_fields, print_json, warn
from farm.cli.progress import clock, display
from farm.engine.log import Display
from farm.errors import FarmError, InputError
from farm.model.manifest import Manifest
from farm.model.recipe import Recipe
from farm.model.spec import Spec
from farm.store import Store
from farm.wheel_files import project_and_version

Goal = Literal["builds", "plans", "checks"]
Specs = dict[Spec, list[str]]  # Each with its boards.


class Fleet:
    def __init__(
        self,
        options: Options,
        required: Required,
        programs: Programs,
        store: Store,
        goal: Goal,
        as_json: bool,
    ) -> None:
        self._options, self._required, self._store = options, required, store
        self._programs, self._goal, self._as_json = programs, goal, as_json
        self._made: list[object] = []
        self._failures: list[tuple[list[str], FarmError]] = []

    def build(self, found: Distinct, started: float) -> None:
        for text in dict.fromkeys(text for each in found.builds for text in each.warnings):
            warn(text)
        for shared in found.builds:
            self._foresee(shared)
        for host, error in found.unreachable_sources.items():
            self._fail([host], error)
        for shared in found.builds:
            self._make(shared)
        self._report(started)
        raise typer.Exit(min((error.exit_code for _, error in self._failures), default=0))

    def _foresee(self, shared: Shared) -> None:
        """Programs and requirements that cannot work stop all the builds, as any bad input does."""
        for spec, hosts in shared.specs.items():
            try:
                self._programs.foresee(spec)
                if self._goal != "plans":
                    self._required.foresee(spec, shared.id)
            except InputError as error:
                message = f"{', '.join(hosts)}: {error.message}"
                raise InputError(error.code, message, error.fix) from error

    def _make(self, shared: Shared) -> None:
        if not self._as_json:
            print_fields({"boards": tuple(shared.boards)})
        if not (specs := self._for_each(shared.specs, partial(self._try_early, shared))):
            return
        try:
            made = _one(shared, self._options, self._store, self._goal, self._as_json)
        except FarmError as error:
            self._fail([host for hosts in specs.values() for host in hosts], error)
            return
        self._made.append(made)
        if isinstance(made, Manifest):
            specs = self._for_each(specs, partial(self._programs.build, build=made))
            self._for_each(specs, partial(self._required.compile, build=made))

    def _try_early(self, shared: Shared, spec: Spec, shown: Display) -> None:
        self._required.try_early(spec, shown)
        may_build = spec.programs and not spec.build and self._goal != "plans"
        recipe = shared.what
        if may_build and isinstance(recipe, Recipe) and must_compile_torch(recipe, self._store):
            self._programs.try_early(spec, shown, shared.id)

    def _for_each(self, specs: Specs, step: Callable[[Spec, Display], object]) -> Specs:
        """Returns those that did not fail. A failure stops only the boards that it is about."""
        left = dict(specs)
        for spec in (spec for spec in specs if spec.has_requirements or spec.programs):
            try:
                with display() as shown:
                    step(spec, shown)
            except FarmError as error:
                self._fail(left.pop(spec), error)
        return left

    def _fail(self, hosts: list[str], error: FarmError) -> None:
        self._failures.append((hosts, error))
        print_error(error, hosts)

    def _report(self, started: float) -> None:
        if self._as_json:
            errors = [{"hosts": h, "error": e.document, **e.details} for h, e in self._failures]
            print_json({self._goal: self._made, "failures": errors})
            return
        if self._goal == "builds":
            print_summary(self._required, self._programs, started)
        if hosts := [host for hosts, _ in self._failures for host in hosts]:
            out.print(f"No build for {', '.join(hosts)}.")


def print_summary(required: Required, programs: Programs, started: float) -> None:
    if required.compiled:
        out.print(f"Compiled for the requirements: {', '.join(sorted(required.compiled))}.")
    if names := {" ".join(project_and_version(archive)) for archive in programs.archives}:
        out.print(f"Programs: {', '.join(sorted(names))}.")
    out.print(f"The command took {clock(time.monotonic() - started)}.")


def _one(shared: Shared, options: Options, store: Store, goal: Goal, as_json: bool) -> object:
    """Returns its entry in the JSON."""
    hosts, what = {"hosts": tuple(shared.boards)}, shared.what
    if goal == "plans":
        plan = dry_run(what, options) if isinstance(what, Recipe) else what.plan
        if not as_json:
            show_plan(plan, as_json)
        return plan.model_dump() | hosts
    if goal == "checks":
        if isinstance(what, Manifest):
            message = f"--check configures torch, and build {what.id} is finished."
            raise InputError("usage", message, "Leave out --check, or these boards.")
        with display() as shown:
            coverage = check(what, options, store, shown)
        if not as_json:
            show_check(coverage, as_json)
        return coverage.model_dump() | hosts
    with display() as shown:
        manifest = build(what, options, store, shown) if isinstance(what, Recipe) else what
    if not as_json:
        show(manifest, as_json)
    return manifest
