from collections.abc import Sequence
from typing import Annotated

import typer
from rich.text import Text

from farm.catalog import Catalog, Request
from farm.cli.boards import AcceptNewKeysFlag, choose
from farm.cli.common import (
    CatalogOption,
    InventoryOption,
    JetpackOption,
    JsonFlag,
    StoreOption,
    out,
    print_json,
)
from farm.doctor import board, host
from farm.doctor.advice import Advice
from farm.errors import InputError, LabError
from farm.model.check import Check
from farm.model.finding import printable
from farm.store import Store

_STYLES = {"ok": "green", "note": "yellow", "fault": "bold red"}


def command(
    name: Annotated[
        str | None,
        typer.Option("--host", metavar="NAME", help="Check this board, and not this machine."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="Size disk and memory for it. Default: debian.")
    ] = None,
    jetpack: JetpackOption = None,
    builder: Annotated[str | None, typer.Option(metavar="NAME", help="A buildx builder.")] = None,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    store: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Check that this machine can build, or that a board can be validated, and say what to fix.

    Example: farm doctor --target orin-nx
    """
    catalog = Catalog.load(catalogs or ())
    if name is None:
        needs = catalog.resolve(Request(target=target or "debian", jetpack=jetpack)).needs
        checks = host.examine(catalog, needs, builder, Store(store).root, inventory)
    else:
        device, *others = choose(catalog, inventory, [name], (), everything=False)
        if target or jetpack or builder or others:
            message = "--host checks one board, against its entry in the inventory."
            raise InputError("usage", message, "Give one name, and no --target or --builder.")
        checks = board.examine(catalog, device, accept_new_keys)

    ok = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": list(map(_document, checks))})
    else:
        _print(checks)
    raise typer.Exit(0 if ok else LabError.exit_code)


def _status(check: Check) -> str:
    return "note" if isinstance(check, Advice) else "ok" if check.ok else "fault"


def _document(check: Check) -> dict[str, object]:
    status = _status(check)
    return {**check.model_dump(), "status": status, "fix": None if status == "ok" else check.fix}


def _print(checks: Sequence[Check]) -> None:
    width = max(len(check.name) for check in checks) + 2
    for check in checks:
        status = _status(check)
        mark, name = (status.ljust(7), _STYLES[status]), (check.name.ljust(width), "bold")
        out.print(Text.assemble(mark, name, printable(check.found)))
        if status != "ok":
            out.print(Text.assemble(" " * (7 + width), ("fix: ", "bold"), check.fix))
    faults = sum(not check.ok for check in checks)
    out.print(f"\n{faults} to fix." if faults else "\nReady.")
