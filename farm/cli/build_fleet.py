"""`farm build` for boards of the inventory: one build's failure does not stop the others."""

import time
from collections.abc import Callable
from functools import partial
from typing import Literal

import typer

from farm.build import Options, build, check, compile_share, dry_run
from farm.build.fleet import Distinct, Shared
from farm.build.programs import Programs
from farm.build.required import Required
from farm.build.stack import must_compile_torch, parts
from farm.cli.builds import show, show_check, show_plan, show_share
from farm.cli.common import out, print_error, print_fields, print_json, warn
from farm.cli.progress import Line, clock
from farm.engine.log import Display
from farm.errors import FarmError, InputError
from farm.model.manifest import Manifest
from farm.model.recipe import Recipe
from farm.model.share import Shares
from farm.model.spec import Spec
from farm.registry.lookup import Lookup
from farm.store import Store
from farm.wheel_files import project_and_version

Goal = Literal["builds", "plans", "checks", "shares"]
Specs = dict[Spec, list[str]]  # Each with its boards.


class Fleet:
    def __init__(
        self,
        options: Options,
        required: Required,
        programs: Programs,
        store: Store,
        lookup: Lookup,
        goal: Goal,
        share: Shares | None,
        shown: Line,
        as_json: bool,
    ) -> None:
        self._options, self._required, self._store = options, required, store
        self._programs, self._goal, self._as_json = programs, goal, as_json
        self._share, self._shown, self._lookup = share, shown, lookup
        self._made: list[object] = []
        self._failures: list[tuple[list[str], FarmError]] = []

    def build(self, found: Distinct) -> None:
        for text in dict.fromkeys(text for each in found.builds for text in each.warnings):
            warn(text)
        for shared in found.builds if self._goal == "builds" else ():
            self._lookup.provide(shared.what, shared.specs, self._options.rebuild)
        for shared in found.builds:
            self._foresee(shared)
            self._shown.expect(*self._parts(shared))
        for host, error in found.unreachable_sources.items():
            self._fail([host], error)
        for shared in found.builds:
            self._make(shared)
        self._report()
        raise typer.Exit(min((error.exit_code for _, error in self._failures), default=0))

    def _foresee(self, shared: Shared) -> None:
        """Programs and requirements that cannot work stop all the builds, as any bad input does."""
        for spec, hosts in shared.specs.items():
            try:
                self._programs.foresee(spec)
                if self._goal in ("builds", "checks"):
                    self._required.foresee(spec, shared.id)
            except InputError as error:
                message = f"{', '.join(hosts)}: {error.message}"
                raise InputError(error.code, message, error.fix) from error

    def _parts(self, shared: Shared) -> list[str]:
        if self._goal != "builds" or not isinstance(recipe := shared.what, Recipe):
            return ["torch"] * (self._goal != "builds")
        return parts(recipe, self._options, self._store)

    def _make(self, shared: Shared) -> None:
        if not self._as_json:
            print_fields({"boards": tuple(shared.boards)})
        if not (specs := self._for_each(shared.specs, partial(self._try_early, shared))):
            return
        try:
            made = self._one(shared)
        except FarmError as error:
            self._fail([host for hosts in specs.values() for host in hosts], error)
            return
        self._made.append(made)
        if isinstance(made, Manifest):
            specs = self._for_each(specs, partial(self._programs.build, build=made))
            self._for_each(specs, partial(self._required.compile, build=made))

    def _one(self, shared: Shared) -> object:
        """Returns its entry in the JSON."""
        hosts, what, as_json = {"hosts": tuple(shared.boards)}, shared.what, self._as_json
        options, store, shown = self._options, self._store, self._shown
        if self._goal == "plans":
            plan = dry_run(what, options) if isinstance(what, Recipe) else what.plan
            if not as_json:
                show_plan(plan, as_json)
            return plan.model_dump() | hosts
        if self._goal == "builds":
            with shown:
                manifest = build(what, options, store, shown) if isinstance(what, Recipe) else what
            manifest = self._lookup.with_origin(manifest)
            if not as_json:
                show(manifest, as_json)
            return manifest
        if isinstance(what, Manifest):
            flag = "--shard" if self._share else "--check"
            message = f"{flag} configures torch, and build {what.id} is finished."
            raise InputError("usage", message, f"Leave out {flag}, or these boards.")
        if self._share:
            with shown:
                compiled = compile_share(
                    what, self._share, options, store, shown, self._lookup.has_torch
                )
            if not as_json:
                show_share(compiled, as_json)
            return compiled.model_dump() | hosts
        with shown:
            coverage = check(what, options, store, shown)
        if not as_json:
            show_check(coverage, as_json)
        return coverage.model_dump() | hosts

    def _try_early(self, shared: Shared, spec: Spec, shown: Display) -> None:
        self._required.try_early(spec, shown)
        may_build = spec.programs and not spec.build and self._goal in ("builds", "checks")
        recipe = shared.what
        if may_build and isinstance(recipe, Recipe) and must_compile_torch(recipe, self._store):
            self._programs.try_early(spec, shown, shared.id)

    def _for_each(self, specs: Specs, step: Callable[[Spec, Display], object]) -> Specs:
        """Returns those that did not fail. A failure stops only the boards that it is about."""
        left = dict(specs)
        for spec in (spec for spec in specs if spec.has_requirements or spec.programs):
            try:
                with self._shown:
                    step(spec, self._shown)
            except FarmError as error:
                self._fail(left.pop(spec), error)
        return left

    def _fail(self, hosts: list[str], error: FarmError) -> None:
        self._failures.append((hosts, error))
        print_error(error, hosts)

    def _report(self) -> None:
        if self._as_json:
            errors = [{"hosts": h, "error": e.document, **e.details} for h, e in self._failures]
            print_json({self._goal: self._made, "failures": errors})
            return
        if self._goal == "builds":
            print_summary(self._required, self._programs, self._shown)
        if hosts := [host for hosts, _ in self._failures for host in hosts]:
            out.print(f"No build for {', '.join(hosts)}.")


def print_summary(required: Required, programs: Programs, shown: Line) -> None:
    if required.compiled:
        out.print(f"Compiled for the requirements: {', '.join(sorted(required.compiled))}.")
    if names := {" ".join(project_and_version(archive)) for archive in programs.archives}:
        out.print(f"Programs: {', '.join(sorted(names))}.")
    out.print(f"The command took {clock(time.monotonic() - shown.started)}.")
