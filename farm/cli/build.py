from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from farm.build import Options, build, check, dry_run
from farm.build.fleet import distinct_builds, recipe_of
from farm.build.power import modes_of
from farm.catalog import Catalog, parse_switches
from farm.cli.boards import AllFlag, GroupsOption, HostsOption, choose
from farm.cli.build_fleet import Goal, build_fleet
from farm.cli.builds import show, show_check, show_plan
from farm.cli.common import (
    CatalogOption,
    InventoryOption,
    JetpackOption,
    JsonFlag,
    PythonOption,
    StoreOption,
    WithOption,
    warn,
)
from farm.cli.progress import display
from farm.devices.inventory import select
from farm.errors import InputError
from farm.model.spec import Spec
from farm.selection.specs import spec_of
from farm.store import Store


class ModeChoice(str, Enum):
    AUTO = "auto"
    NATIVE = "native"
    EMULATED = "emulated"
    CROSS = "cross"


def command(
    target: Annotated[
        str | None, typer.Option(metavar="T", help="A board: see `farm targets`.")
    ] = None,
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    jetpack: JetpackOption = None,
    torch: Annotated[str | None, typer.Option(metavar="V", help="A PyTorch release.")] = None,
    python: PythonOption = None,
    companions: WithOption = None,
    switches: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="[PACKAGE:]NAME=VALUE", help="A switch of a build."),
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[PACKAGE=]WHERE",
            help="A git checkout, an archive, a .dsc file, REPOSITORY#tag=TAG or URL#sha256=HASH.",
        ),
    ] = None,
    torch_wheel: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take this torch and do not compile one.")
    ] = None,
    torch_from: Annotated[
        str | None, typer.Option(metavar="ID", help="Take this stored build's torch.")
    ] = None,
    mode: Annotated[ModeChoice, typer.Option(help="How to compile.")] = ModeChoice.AUTO,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=4096, metavar="N", help="Default: what cores and memory allow."),
    ] = None,
    builder: Annotated[str | None, typer.Option(metavar="NAME", help="A buildx builder.")] = None,
    on: Annotated[
        str | None, typer.Option(metavar="HOST", help="Build on this board of the inventory.")
    ] = None,
    max_power: Annotated[
        bool, typer.Option("--max-power", help="With --on: run the board at its fastest meanwhile.")
    ] = False,
    remote_cache: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="FARM_REMOTE_CACHE", help="A Redis or HTTP server for ccache."
        ),
    ] = None,
    only_plan: Annotated[bool, typer.Option("--dry-run", help="Show the plan and stop.")] = False,
    only_check: Annotated[
        bool, typer.Option("--check", help="Compile a sample of every target, and stop.")
    ] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Replace a stored build.")] = False,
    catalog: CatalogOption = None,
    inventory: InventoryOption = None,
    store_path: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Build a PyTorch wheel and libtorch for a board, audit them and store them.

    Example: farm build --target xavier --python 3.10 --with torchvision
    """
    known, store = Catalog.load(catalog or ()), Store(store_path)
    flags = Spec(
        target=target,
        jetpack=jetpack,
        python=python,
        torch=torch,
        packages=tuple(companions or ()),
        switches=tuple(parse_switches(switches or ()).items()),
        sources=tuple(source or ()),
        torch_wheel=torch_wheel,
        torch_from=torch_from,
    )
    board = select(inventory, hosts=[on])[0] if on else None
    power_modes = modes_of(known, board) if max_power else ()
    options = Options(mode.value, jobs, builder, board, power_modes, remote_cache, rebuild)

    if hosts or groups or everything:
        alone = {"target": target, "jetpack": jetpack, "python": python, "source": source}
        others = {"torch-wheel": torch_wheel, "torch-from": torch_from}
        _refuse(alone | others, "The inventory says what to build for its boards.")
        specs = [
            spec_of(each, flags) for each in choose(known, inventory, hosts, groups, everything)
        ]
        goal: Goal = "plans" if only_plan else "checks" if only_check else "builds"
        build_fleet(distinct_builds(known, specs, only_plan), options, store, goal, as_json)
        return
    if torch_from:
        _refuse({"torch": torch, "torch-wheel": torch_wheel}, "--torch-from names the torch.")
    recipe = recipe_of(known, store, flags, offline=only_plan)
    for warning in recipe.warnings:
        warn(warning)

    if only_plan:
        show_plan(dry_run(recipe, options), as_json)
    elif only_check:
        with display() as shown:
            coverage = check(recipe, options, store, shown)
        show_check(coverage, as_json)
    else:
        with display() as shown:
            manifest = build(recipe, options, store, shown)
        show(manifest, as_json)


def _refuse(flags: Mapping[str, object], why: str) -> None:
    for flag in (flag for flag, value in flags.items() if value):
        raise InputError("usage", why, f"Leave out --{flag}.")
