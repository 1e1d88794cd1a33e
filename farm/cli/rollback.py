from typing import Annotated

import typer

from farm.catalog import Catalog
from farm.cli.boards import (
    AcceptNewKeysFlag,
    AllFlag,
    GroupsOption,
    HostsOption,
    PrefixOption,
    choose,
)
from farm.cli.common import CatalogOption, InventoryOption, JsonFlag, StoreOption
from farm.cli.install import report
from farm.release.install import Rollout, roll_back


def command(
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    only_from: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="ID",
            show_default=False,
            help="Only boards with this environment or build.",
        ),
    ] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change.")] = False,
    prefix: PrefixOption = None,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    _store: StoreOption = None,  # Not needed, but scripts give it to every command of a roll-out.
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Return boards to their previous install. A second rollback undoes the first.

    Example: farm rollback --host orin-nx-01
    """
    devices = choose(Catalog.load(catalogs or ()), inventory, hosts, groups, everything)
    outcomes = roll_back(devices, Rollout(prefix, dry_run, accept_new_keys), only_from)
    report(outcomes, "would roll back" if dry_run else "rolled back", "left as it is", as_json)
