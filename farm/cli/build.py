from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from farm.build import Options, build, check, dry_run
from farm.build.fleet import distinct_builds
from farm.catalog import Catalog, Request, parse_switches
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
from farm.model.board import Device
from farm.model.manifest import Manifest
from farm.selection.devices import overridden
from farm.selection.fitting import Need, fitting
from farm.selection.locations import request_for, with_source, with_torch_wheel
from farm.selection.packages import with_packages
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
    given = parse_switches(switches or ())
    if remote_cache and not remote_cache.startswith(("redis://", "http://")):
        message = "--remote-cache takes a URL that ccache can use."
        raise InputError("usage", message, "Give redis://HOST:PORT or http://HOST:PORT/PATH.")
    if on and builder:
        raise InputError("usage", "--on and --builder both name a builder.", "Give one of them.")
    board = select(inventory, hosts=[on])[0] if on else None
    power_modes = _power_modes(known, board) if max_power else ()
    options = Options(mode.value, jobs, builder, board, power_modes, remote_cache, rebuild)

    if hosts or groups or everything:
        alone = {"target": target, "jetpack": jetpack, "python": python, "source": source}
        others = {"torch-wheel": torch_wheel, "torch-from": torch_from}
        _refuse(alone | others, "The inventory says what to build for its boards.")
        devices = choose(known, inventory, hosts, groups, everything)
        devices = [overridden(device, torch, companions or (), given) for device in devices]
        goal: Goal = "plans" if only_plan else "checks" if only_check else "builds"
        build_fleet(distinct_builds(known, devices, only_plan), options, store, goal, as_json)
        return
    if torch_from:
        _refuse({"torch": torch, "torch-wheel": torch_wheel}, "--torch-from names the torch.")
        request = _against_stored(known, store.get(torch_from), target, jetpack, python)
    elif target:
        request = Request(target=target, jetpack=jetpack, torch=torch, python=python)
    else:
        fix = "Give --target T, or --host, --group or --all for the inventory's boards."
        raise InputError("usage", "Say what to build for.", fix)
    if torch_wheel:  # First, since it decides the Python that an sdist must be for.
        request = with_torch_wheel(request, torch_wheel)
    request = request.model_copy(update={"switches": given})
    request = with_packages(known, request, companions or (), offline=only_plan)
    for location in source or ():
        request = with_source(request, location)
    recipe = known.resolve(request)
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


def _against_stored(
    catalog: Catalog, stored: Manifest, target: str | None, jetpack: str | None, python: str | None
) -> Request:
    """Flags that say again what it is for must agree with it."""
    plan = stored.plan
    wanted = catalog.target(target or plan.target, jetpack or plan.jetpack, python or plan.python)
    if not fitting([stored], Need(wanted, machine="", python=wanted.python)):
        message = (
            f"Build {stored.id} is for {plan.target} on {plan.platform}, Python {plan.python}."
        )
        raise InputError("usage", message, "Leave out --target, --jetpack and --python.")
    return request_for(stored)


def _power_modes(catalog: Catalog, board: Device | None) -> tuple[str, ...]:
    modes = catalog.power_modes(board.target) if board and board.target else ()
    if not modes:
        raise InputError("usage", "--max-power needs a Jetson to build on.", "Name one with --on.")
    return modes
