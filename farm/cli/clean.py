from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from farm.catalog import Catalog
from farm.clean.items import Item
from farm.clean.sweep import Scope, sweep
from farm.cli.boards import AcceptNewKeysFlag, choose
from farm.cli.common import (
    CatalogOption,
    InventoryOption,
    JsonFlag,
    StoreOption,
    out,
    print_json,
    print_table,
)
from farm.paths import expand_home
from farm.store import Store


def command(
    yes: Annotated[bool, typer.Option("--yes", help="Remove it. Without this, only show.")] = False,
    indexes: Annotated[
        list[Path] | None,
        typer.Option("--index", metavar="DIR", help="Also remove this index's superseded files."),
    ] = None,
    compiler_caches: Annotated[
        list[str] | None,
        typer.Option("--compiler-cache", metavar="PLATFORM", help="Also remove this one."),
    ] = None,
    prefixes: Annotated[
        list[str] | None,
        typer.Option("--prefix", metavar="DIR", help="Where bundles were run by hand on boards."),
    ] = None,
    forgotten: Annotated[
        list[str] | None,
        typer.Option("--forget", metavar="NAME", help="A board or an index that is gone for good."),
    ] = None,
    no_boards: Annotated[
        bool, typer.Option("--no-boards", help="There is no inventory, so ask no board.")
    ] = False,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    store: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what the store and the caches hold that nothing needs, and remove it with --yes.

    Example: farm clean --index /srv/www/torch
    """
    catalog = Catalog.load(catalogs or ())
    devices = [] if no_boards else choose(catalog, inventory, (), (), everything=True)
    roots = [expand_home(root).absolute() for root in indexes or ()]
    scope = Scope(
        devices, prefixes or (), roots, compiler_caches or (), accept_new_keys, forgotten or ()
    )
    items = sweep(Store(store), catalog, scope, removes=yes)
    removed, kept = ([item for item in items if bool(item.reason) is k] for k in (False, True))
    if as_json:
        print_json({"removed": _listed(removed), "kept": _listed(kept), "dry_run": not yes})
    else:
        _print(removed, kept, yes)


def _listed(items: Sequence[Item]) -> list[dict[str, object]]:
    return [{"kind": i.kind, "name": i.name, "bytes": i.bytes, "reason": i.reason} for i in items]


def _print(removed: Sequence[Item], kept: Sequence[Item], yes: bool) -> None:
    def tally(items: Sequence[Item], kind: str) -> str:
        sizes = [item.bytes for item in items if item.kind == kind]
        return f"{len(sizes)}, {decimal(sum(sizes))}" if sizes else "-"

    fate = "removed" if yes else "to remove"
    listed = [*removed, *(item for item in kept if item.kind == "build")]
    if listed:
        rows = (
            (i.kind, i.name, decimal(i.bytes), f"kept: {i.reason}" if i.reason else fate)
            for i in listed
        )
        print_table(("Kind", "Name", "Size", ""), rows)
        out.print()
    kinds = dict.fromkeys(item.kind for item in (*kept, *removed))
    rows_by_kind = ((kind, tally(kept, kind), tally(removed, kind)) for kind in kinds)
    print_table(("Kind", "Kept", fate.capitalize()), rows_by_kind)
    freed = decimal(sum(item.bytes for item in removed))
    if removed:
        out.print(f"\nFreed {freed}." if yes else f"\n`farm clean --yes` would free {freed}.")
    else:
        out.print("\nThere is nothing to remove.")
