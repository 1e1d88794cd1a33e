from typing import Annotated

import typer
from rich.text import Text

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
    print_json,
    print_table,
)
from farm.cli.release_options import (
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    beyond_the_build,
)
from farm.environment.resolver import Resolver
from farm.errors import ArtifactError, LabError
from farm.model.spec import Spec
from farm.release.status import Status, status
from farm.store import Store

_STYLES = {"current": "green", "differs": "yellow", "missing": "yellow", "unconfirmed": "yellow"}


def command(
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    requirements: RequireOption = None,
    requirement_files: RequirementFilesOption = None,
    system_site_packages: SystemSitePackagesFlag = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 unless every board is current.")
    ] = False,
    prefix: PrefixOption = None,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    store: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what each board should have, what it has, and whether they agree.

    Each is shown as BUILD/ENVIRONMENT.

    Example: farm status --group rovers
    """
    catalog = Catalog.load(catalogs or ())
    devices = choose(catalog, inventory, hosts, groups, everything or not (hosts or groups))
    flags = Spec(
        prefix=prefix, **beyond_the_build(requirements, requirement_files, system_site_packages)
    )
    resolver = Resolver(catalog, Store(store), flags, "to compare")
    found = status(devices, resolver, accept_new_keys)
    if as_json:
        print_json({"devices": found})
    else:
        headings = ("Board", "Wanted", "Installed", "Previous", "Packages", "State", "")
        print_table(headings, map(_row, found))
    if check and any(each.state != "current" for each in found):
        raise typer.Exit(ArtifactError.exit_code)
    if any(each.state == "unreachable" for each in found):
        raise typer.Exit(LabError.exit_code)


def _row(board: Status) -> tuple[str | Text, ...]:
    pairs = (board.wanted, board.wanted_environment), (board.installed, board.installed_environment)
    builds = [*("/".join(filter(None, pair)) or "-" for pair in pairs), board.previous or "-"]
    packages = ", ".join(map(" ".join, board.packages.items())) or "-"
    state = Text(board.state, _STYLES.get(board.state, "red"))
    return board.host, *builds, packages, state, board.reason
