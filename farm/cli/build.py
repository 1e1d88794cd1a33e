from collections.abc import Mapping, Sequence
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from farm.build import Options, build, check, compile_share, dry_run
from farm.build.fleet import distinct_builds, request_in
from farm.build.identity import identify
from farm.build.programs import Programs
from farm.build.required import Required
from farm.build.stack import parts
from farm.catalog import Catalog, parse_switches
from farm.catalog.switches import as_key
from farm.cli.boards import choose
from farm.cli.build_fleet import Fleet, Goal, print_summary
from farm.cli.builders import places, share_of
from farm.cli.builds import show, show_check, show_plan, show_share
from farm.cli.common import (
    AllFlag,
    CatalogOption,
    GroupsOption,
    HostsOption,
    InventoryOption,
    JetpackOption,
    JsonFlag,
    PythonOption,
    StoreOption,
    WithOption,
    warn,
)
from farm.cli.progress import Line, display
from farm.cli.release_options import (
    RefreshFlag,
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    beyond_the_build,
)
from farm.cli.transfers import declared_sharing, meter, tell_origin
from farm.environment.resolver import Resolver
from farm.errors import InputError
from farm.model.manifest import Manifest
from farm.model.repository import Sharing
from farm.model.spec import Spec
from farm.registry.lookup import Lookup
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
    stored: Annotated[
        str | None,
        typer.Option("--build", metavar="ID", help="Compile only the requirements and programs."),
    ] = None,
    requirement_files: RequirementFilesOption = None,
    requirements: RequireOption = None,
    system_site_packages: SystemSitePackagesFlag = False,
    refresh: RefreshFlag = False,
    mode: Annotated[ModeChoice, typer.Option(help="How to compile.")] = ModeChoice.AUTO,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=4096, metavar="N", help="Default: what cores and memory allow."),
    ] = None,
    builders: Annotated[
        list[str] | None,
        typer.Option("--builder", metavar="NAME", help="A buildx builder. Several share the work."),
    ] = None,
    on: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="Build on this board of the inventory. It repeats too."),
    ] = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Compile share I of N into the compiler cache, and stop."),
    ] = None,
    costs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --shard: cut by these measured times."),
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
    """Build a PyTorch wheel and libtorch for a board, and compile its requirements.

    Example: farm build --target xavier --python 3.10 --with torchvision
    """
    known, store = Catalog.load(catalog or ()), Store(store_path)
    flags = Spec(
        target=target,
        jetpack=jetpack,
        python=python,
        torch=torch,
        packages=tuple(companions or ()),
        switches=tuple((as_key(k), v) for k, v in parse_switches(switches or ()).items()),
        sources=tuple(source or ()),
        torch_wheel=torch_wheel,
        torch_from=torch_from,
        build=stored,
        **beyond_the_build(requirements, requirement_files, system_site_packages),
    )
    where = places(known, inventory, builders or (), on or (), max_power)
    options = Options(mode.value, jobs, where, remote_cache, rebuild)
    share = share_of(shard, costs)
    if share:
        _refuse({"check": only_check, "build": stored}, "--shard compiles a share of torch.")
        if len(where) > 1:
            raise InputError("usage", "--shard is for one builder.", "Name one, or leave it out.")

    required = Required(partial(Resolver, known, store, flags, "to validate", refresh), options)
    programs = Programs(known, store, flags, options)
    shown = display()
    has_boards = hosts or groups or everything
    devices = choose(known, inventory, hosts, groups, everything) if has_boards else []
    specs = [spec_of(each, flags) for each in devices]
    lookup = Lookup(None if only_plan else _sharing(inventory), store, meter, tell_origin)
    finish = partial(_finish, required, programs, lookup, shown, as_json)

    alone: dict[str, object] = {
        "target": target,
        "jetpack": jetpack,
        "python": python,
        "source": source,
    }
    alone |= {"torch-wheel": torch_wheel, "torch-from": torch_from}
    if stored:
        others = {"torch": torch, "with": companions, "dry-run": only_plan, "check": only_check}
        _refuse(alone | others, "--build names a finished build.")
        lookup.provide_named([stored])
        lookup.provide(named := store.use(store.get(stored)), specs or [flags], rebuild)
        return finish(named, specs or [flags])
    if has_boards:
        _refuse(alone, "The inventory says what to build for its boards.")
        goal: Goal = "checks" if only_check else "shares" if share else "builds"
        goal = "plans" if only_plan else goal
        lookup.provide_named(spec.build for spec in specs)
        fleet = Fleet(options, required, programs, store, lookup, goal, share, shown, as_json)
        return fleet.build(distinct_builds(known, store, specs, only_plan))
    if torch_from:
        _refuse({"torch": torch, "torch-wheel": torch_wheel}, "--torch-from names the torch.")
        lookup.provide_named([torch_from])
    recipe = known.resolve(request_in(known, store, flags, offline=only_plan))
    for warning in recipe.warnings:
        warn(warning)
    if only_plan:
        return show_plan(dry_run(recipe, options), as_json)
    if share:
        shown.expect("torch")
        with shown:
            compiled = compile_share(recipe, share, options, store, shown, lookup.has_torch)
        return show_share(compiled, as_json)
    if not only_check:
        lookup.provide(recipe, [flags], rebuild)
    if flags.has_requirements:
        required.foresee(flags, identify(recipe).id)
    shown.expect(*(["torch"] if only_check else parts(recipe, options, store)))
    with shown:
        required.try_early(flags, shown)
        made = (check if only_check else build)(recipe, options, store, shown)
    if isinstance(made, Manifest):
        return finish(made, [flags])
    return show_check(made, as_json)


def _sharing(inventory: Path | None) -> Sharing | None:
    """A build for --target needs no inventory, so a faulty one in this folder does not stop it."""
    try:
        return declared_sharing(inventory)
    except InputError as error:
        warn(f"No registry is asked. {error.message} {error.fix}")
        return None


def _finish(
    required: Required,
    programs: Programs,
    lookup: Lookup,
    shown: Line,
    as_json: bool,
    manifest: Manifest,
    specs: Sequence[Spec],
) -> None:
    for spec in specs:
        programs.foresee(spec)
    for spec in dict.fromkeys(each for each in specs if each.has_requirements or each.programs):
        with shown:
            programs.build(spec, shown, manifest)
            required.compile(spec, shown, manifest)
    show(lookup.with_origin(manifest), as_json)
    if not as_json:
        print_summary(required, programs, shown)


def _refuse(flags: Mapping[str, object], why: str) -> None:
    for flag in (flag for flag, value in flags.items() if value):
        raise InputError("usage", why, f"Leave out --{flag}.")
