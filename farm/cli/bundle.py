import shlex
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
from farm.environment.resolver import Resolver
from farm.files import sha256
from farm.model.spec import Spec
from farm.release import bundle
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
    interpreter: Annotated[
        bool | None,
        typer.Option(help="Bring Python itself. Default: unless the system comes with it."),
    ] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PATH", help="A file, or a folder for it.")
    ] = ".",
    inventory: InventoryOption = None,
    store_path: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Make one file that installs a build on a board with no internet.

    Example: farm bundle --host orin-nx-01 -r requirements.txt
    """
    catalog, store = Catalog.load(catalogs or ()), Store(store_path)
    beyond = beyond_the_build(requirements, requirement_files, system_site_packages)
    flags = Spec(build=build, target=target, jetpack=jetpack, python=python, **beyond)
    spec = one_spec(catalog, inventory, host, flags)
    resolver = Resolver(
        catalog, store, flags, "unvalidated" if unvalidated else "validated", refresh
    )
    made = bundle.make(resolver, spec, output, interpreter)
    path, environment, size = made.path, made.environment, made.path.stat().st_size
    if as_json:
        facts: dict[str, object] = {
            "build": environment.build_id,
            "environment": environment.id,
            "path": path,
        }
        facts |= {"sha256": sha256(path), "bytes": size, "files": made.files}
        print_json({**facts, "requirements": environment.lock})
    else:
        out.print(f"{path}: environment {environment.id}, {len(made.files)} files, {decimal(size)}")
        out.print(f"Copy it to the board, and there run: sh {shlex.quote(path.name)}")
