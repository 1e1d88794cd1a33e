import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from farm.catalog import Catalog
from farm.cli.boards import choose
from farm.cli.common import (
    CatalogOption,
    GroupsOption,
    HostsOption,
    InventoryOption,
    JsonFlag,
    StoreOption,
    WithOption,
    out,
    print_json,
    print_table,
)
from farm.cli.transfers import declared_sharing, meter, tell_origin
from farm.errors import InputError
from farm.model.spec import Spec
from farm.registry.lookup import Lookup
from farm.release.matrix import MAX_JOBS, Matrix, plan
from farm.selection.specs import spec_of
from farm.store import Store


def command(
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    torch: Annotated[
        str | None, typer.Option(metavar="V", help="In place of the inventory's.")
    ] = None,
    companions: WithOption = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Look up sources, so that the ids are the builds' own.")
    ] = False,
    shards: Annotated[
        int | None,
        typer.Option(
            min=1, max=MAX_JOBS, metavar="N", help="Also compile each PyTorch in N shares."
        ),
    ] = None,
    github_output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Append the matrices, as to $GITHUB_OUTPUT."),
    ] = None,
    inventory: InventoryOption = None,
    catalogs: CatalogOption = None,
    store_path: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Work out the builds that the inventory needs, as GitHub Actions matrices.

    Example: farm matrix --group lab --with torchvision
    """
    catalog = Catalog.load(catalogs or ())
    everything = not "".join([*(hosts or ()), *(groups or ())]).strip()  # A blank input is "".
    devices = choose(catalog, inventory, hosts, groups, everything)
    flags = Spec(torch=torch, packages=tuple(companions or ()))
    specs = [spec_of(device, flags) for device in devices]
    store = Store(store_path)
    lookup = Lookup(declared_sharing(inventory), store, meter, tell_origin)
    matrix = plan(catalog, specs, exact, store, flags, lookup, shards)
    if github_output:
        _append(github_output, matrix)
    if as_json:
        print_json(matrix.for_github())
    else:
        _show(matrix)


def _show(matrix: Matrix) -> None:
    rows = ((job.id, ", ".join(job.hosts), shlex.join(job.command)) for job in matrix.build)
    print_table(("Build", "Boards", "Command"), rows)
    if matrix.shares:
        out.print()
        rows = ((job.id, job.shard, shlex.join(job.command)) for job in matrix.shares)
        print_table(("Build", "Share", "Command"), rows)
    elif matrix.shares is not None:
        out.print("\nNo build has to compile PyTorch, so there are no shares.")


def _append(path: Path, matrix: Matrix) -> None:
    lines = [f"{name}={json.dumps(jobs)}\n" for name, jobs in matrix.for_github().items()]
    try:
        with path.open("a", encoding="utf-8") as file:
            file.writelines(lines)
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}."
        raise InputError("usage", message, "Name a file in a folder of yours.") from error
