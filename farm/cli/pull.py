from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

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
from farm.cli.transfers import RepositoryArgument, declared_sharing, meter, repository_of
from farm.errors import InputError
from farm.model.repository import Sharing
from farm.model.validation_status import for_publishing
from farm.paths import expand_home
from farm.registry.pull import Pulled, Puller
from farm.store import Store, results


def command(
    named: RepositoryArgument = None,
    trust: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A PEM public key. Repeatable. Default: the inventory's."
        ),
    ] = None,
    builds: Annotated[
        list[str] | None,
        typer.Option("--build", metavar="ID", help="A build's id, or its start. Repeatable."),
    ] = None,
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    index: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The builds that this index holds.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a stored build that has other files.")
    ] = False,
    inventory: InventoryOption = None,
    catalogs: CatalogOption = None,
    store_path: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Take signed builds, with their results, from an OCI registry.

    Example: farm pull ghcr.io/TEAM/builds --trust farm.pub --host orin-nx-01
    """
    has_boards, store = bool(hosts or groups or everything), Store(store_path)
    if not (builds or has_boards or index):
        raise InputError("usage", "Say what to pull.", "Give --build, --host, --group or --all.")
    declared = None if named is not None and trust else declared_sharing(inventory)
    repository = repository_of(named, declared)
    if not (keys := tuple(trust or (declared.trust if declared else ()))):
        fix = "Give --trust with the public key of whoever pushes the builds."
        raise InputError("usage", "Nothing is pulled without a key to check it.", fix)
    puller = Puller(Sharing(repository, keys), store, meter, replace)

    found = {f"build {prefix}": [puller.remote.find(prefix) or ""] for prefix in builds or ()}
    if has_boards or index:
        # These take longer to import than a small build takes to pull.
        from farm.catalog import Catalog
        from farm.cli.boards import choose
        from farm.registry import choosing

    if has_boards:
        catalog = Catalog.load(catalogs or ())
        devices = choose(catalog, inventory, hosts, groups, everything)
        found |= choosing.for_boards(puller, catalog, store, devices)
    wanted = [build_id for ids in found.values() for build_id in ids if build_id]
    wanted += choosing.for_index(puller, expand_home(index)) if index else []
    pulled = puller.pull(wanted)
    if pulled and not as_json:
        _show(store, pulled)
    if missing := [what for what, ids in found.items() if not any(ids)]:
        message = f"{repository} has no {', and no '.join(missing)}."
        error = InputError("no-build", message, "Run `farm build`, and then `farm push`.")
        error.details["pulled"] = pulled
        raise error
    if as_json:
        print_json({"pulled": pulled})


def _show(store: Store, pulled: Sequence[Pulled]) -> None:
    def row(each: Pulled) -> tuple[str, ...]:
        status = for_publishing(results.evidence(store, store.get(each.build)))
        return each.build, each.key[:16], status.state, "new" if each.new else "had its files"

    print_table(("Build", "Signed by", "Validation", ""), map(row, pulled))
