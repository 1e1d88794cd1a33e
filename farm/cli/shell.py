from pathlib import Path
from typing import Annotated

import typer

from farm.catalog import Catalog
from farm.cli.boards import AcceptNewKeysFlag, PrefixOption, choose
from farm.cli.common import CatalogOption, InventoryOption, StoreOption, err, warn
from farm.cli.release_options import (
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    beyond_the_build,
)
from farm.environment.resolver import Resolver
from farm.errors import InputError
from farm.model.spec import Spec
from farm.release.visit import visit
from farm.store import Store


def command(
    host: Annotated[
        str, typer.Option("--host", metavar="NAME", help="A board, `emulator` or `local`.")
    ],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND]", help="Default: a shell.")
    ] = None,
    build: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the newest build that fits.")
    ] = None,
    requirements: RequireOption = None,
    requirement_files: RequirementFilesOption = None,
    system_site_packages: SystemSitePackagesFlag = False,
    prefix: PrefixOption = None,
    output: Annotated[
        Path,
        typer.Option(metavar="DIR", file_okay=False, help="For the files left in $FARM_OUTPUT."),
    ] = Path("farm-output"),
    wait: Annotated[int, typer.Option(metavar="SECONDS", min=0, help="Wait for a busy board.")] = 0,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    store: StoreOption = None,
    catalogs: CatalogOption = None,
) -> None:
    """Open a shell, or run one command, in a board's declared environment. Nothing is installed.

    Example: farm shell --host orin-nx-01 -- python -c "import torch; print(torch.__version__)"
    """
    catalog = Catalog.load(catalogs or ())
    device, *others = choose(catalog, inventory, [host], (), everything=False)
    if others:
        raise InputError("usage", "A shell is on one board.", "Name only one.")
    beyond = beyond_the_build(requirements, requirement_files, system_site_packages)
    flags = Spec(build=build, prefix=prefix, **beyond)
    resolver = Resolver(catalog, Store(store), flags, "to validate")
    stages: list[str] = []

    def say(stage: str, _: str) -> None:
        if stage not in stages:
            stages.append(stage)
            err.print(f"{device.name}: {stage}")

    code, files = visit(device, resolver, words or (), output, wait, accept_new_keys, say)
    for file in files:
        if file.path:
            err.print(f"Fetched {file.path}")
        else:
            warn(f"{file.name} is left out, since {file.left_out}.")
    raise typer.Exit(code)
