"""`farm build` for boards of the inventory: one build's failure does not stop the others."""

from collections.abc import Sequence
from typing import Literal

import typer
from rich.text import Text

from farm.build import Options, build, check, dry_run
from farm.build.fleet import Distinct, Shared
from farm.cli.builds import show, show_check, show_plan
from farm.cli.common import err, out, print_fields, print_json, warn
from farm.cli.progress import display
from farm.errors import FarmError
from farm.store import Store

Goal = Literal["builds", "plans", "checks"]


def build_fleet(found: Distinct, options: Options, store: Store, goal: Goal, as_json: bool) -> None:
    for warning in dict.fromkeys(text for each in found.builds for text in each.recipe.warnings):
        warn(warning)
    made: list[object] = []
    failures: list[tuple[list[str], FarmError]] = []

    def fail(hosts: Sequence[str], error: FarmError) -> None:
        failures.append((list(hosts), error))
        err.print(Text.assemble(("error: ", "bold red"), f"{', '.join(hosts)}: {error.message}"))
        err.print(Text.assemble(("fix: ", "bold"), error.fix))

    for host, error in found.unreachable_sources.items():
        fail([host], error)
    for shared in found.builds:
        if not as_json:
            print_fields({"boards": tuple(shared.boards)})
        try:
            made.append(_one(shared, options, store, goal, as_json))
        except FarmError as error:
            fail(tuple(shared.boards), error)
    if as_json:
        errors = [
            {"hosts": hosts, "error": each.document, **each.details} for hosts, each in failures
        ]
        print_json({goal: made, "failures": errors})
    elif failures:
        out.print(f"No build for {', '.join(host for hosts, _ in failures for host in hosts)}.")
    raise typer.Exit(min((error.exit_code for _, error in failures), default=0))


def _one(shared: Shared, options: Options, store: Store, goal: Goal, as_json: bool) -> object:
    """Returns its entry in the JSON."""
    hosts = {"hosts": tuple(shared.boards)}
    if goal == "plans":
        plan = dry_run(shared.recipe, options)
        if not as_json:
            show_plan(plan, as_json)
        return plan.model_dump() | hosts
    if goal == "checks":
        with display() as shown:
            coverage = check(shared.recipe, options, store, shown)
        if not as_json:
            show_check(coverage, as_json)
        return coverage.model_dump() | hosts
    with display() as shown:
        manifest = build(shared.recipe, options, store, shown)
    if not as_json:
        show(manifest, as_json)
    return manifest
