import shlex
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from farm.catalog import Catalog
from farm.cli.common import (
    CatalogOption,
    InventoryOption,
    JetpackOption,
    JsonFlag,
    PythonOption,
    StoreOption,
    out,
    print_json,
)
from farm.cli.progress import display
from farm.cli.release_options import (
    BuildOption,
    HostOption,
    RefreshFlag,
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    TargetOption,
    UnvalidatedFlag,
    beyond_the_build,
    one_spec,
)
from farm.engine.builder import find_builder
from farm.environment.resolver import Resolver
from farm.errors import InputError
from farm.model.spec import Spec
from farm.paths import expand_home
from farm.release import image
from farm.store import Store


def command(
    build: BuildOption = None,
    host: HostOption = None,
    target: TargetOption = None,
    jetpack: JetpackOption = None,
    python: PythonOption = None,
    requirements: RequireOption = None,
    requirement_files: RequirementFilesOption = None,
    refresh: RefreshFlag = False,
    system_site_packages: SystemSitePackagesFlag = False,
    unvalidated: UnvalidatedFlag = False,
    dev: Annotated[
        bool, typer.Option("--dev", help="Add compilers, headers and libtorch.")
    ] = False,
    tag: Annotated[str | None, typer.Option(metavar="NAME", help="Default: farm-torch:ID.")] = None,
    push: Annotated[bool, typer.Option("--push", help="Push it to its tag's registry.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="For `docker load`."),
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Make every layer anew, with apt's latest fixes.")
    ] = False,
    builder_name: Annotated[
        str | None, typer.Option("--builder", metavar="NAME", help="A buildx builder.")
    ] = None,
    inventory: InventoryOption = None,
    store_path: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Make an arm64 container image of a build, and load it into the engine.

    Example: farm image --host orin-nx-01 -r requirements.txt
    """
    if push and (output or not tag):
        message = "--push needs a --tag that names a registry, and no --output."
        raise InputError("usage", message, "Write --push --tag registry.example.com/torch:1.")
    if tag:
        image.require_tag(tag)
    catalog, store = Catalog.load(catalogs or ()), Store(store_path)
    beyond = beyond_the_build(requirements, requirement_files, system_site_packages)
    flags = Spec(build=build, target=target, jetpack=jetpack, python=python, **beyond)
    spec = one_spec(catalog, inventory, host, flags)
    resolver = Resolver(
        catalog, store, flags, "unvalidated" if unvalidated else "validated", refresh
    )
    environment = resolver.resolve(spec)
    builder = find_builder(builder_name)
    with display() as shown:
        made = image.make(environment, catalog, store, builder, tag, dev, shown, rebuild)
        if push:
            shown.phase("pushing")
            made = image.push(builder, made)
        elif output:
            shown.phase("saving")
            made = image.save(builder, made, expand_home(output))
    if as_json:
        ids = {"build": environment.build_id, "environment": environment.id}
        print_json({**ids, **vars(made), "requirements": environment.lock})
    else:
        what = f"build {environment.build_id}, environment {environment.id}"
        out.print(f"{made.tag}: {what}, {decimal(made.bytes)}, {made.digest}")
        out.print(f"Try it on a board: farm validate --host NAME --image {shlex.quote(made.tag)}")
