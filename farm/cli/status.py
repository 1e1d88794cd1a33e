import typer
from rich.text import Text

from farm.catalog import Catalog
from farm.cli.boards import (
    AcceptNewKeysFlag,
    AllFlag,
    GroupsOption,
    HostsOption,
    PrefixOption,
    choose,
)
from farm.cli.common import (
    CatalogOption,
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
from farm.errors import LabError
from farm.model.spec import Spec
from farm.release.status import Status, status
from farm.store import Store

_STYLES = {"current": "green", "differs": "yellow", "missing": "yellow"}


def command(
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    requirements: RequireOption = None,
    requirement_files: RequirementFilesOption = None,
    system_site_packages: SystemSitePackagesFlag = False,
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
        print_table(("Board", "Wanted", "Installed", "Previous", "State", ""), map(_row, found))
    if any(each.state == "unreachable" for each in found):
        raise typer.Exit(LabError.exit_code)


def _row(board: Status) -> tuple[str | Text, ...]:
    pairs = (board.wanted, board.wanted_environment), (board.installed, board.installed_environment)
    builds = [*("/".join(filter(None, pair)) or "-" for pair in pairs), board.previous or "-"]
    return board.host, *builds, Text(board.state, _STYLES.get(board.state, "red")), board.reason
