from typing import Annotated

import typer

from farm.catalog import Catalog
from farm.cli.boards import AcceptNewKeysFlag, PrefixOption, choose
from farm.cli.common import (
    AllFlag,
    CatalogOption,
    GroupsOption,
    HostsOption,
    InventoryOption,
    JsonFlag,
    StoreOption,
)
from farm.cli.install_display import report, say
from farm.release.board import Rollout
from farm.release.install import roll_back
from farm.store import Store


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
    store: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Return boards to their previous install. A second rollback undoes the first.

    Example: farm rollback --host orin-nx-01
    """
    devices = choose(Catalog.load(catalogs or ()), inventory, hosts, groups, everything)
    rollout = Rollout(Store(store), prefix, dry_run, accept_new_keys, on_stage=say)
    done = "would roll back" if dry_run else "rolled back"
    report(roll_back(devices, rollout, only_from), done, "left as it is", as_json, dry_run)
