import shlex
from collections.abc import Sequence
from pathlib import Path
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
    err,
)
from farm.cli.install_display import report, say
from farm.cli.release_options import (
    BuildOption,
    RefreshFlag,
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    UnvalidatedFlag,
    beyond_the_build,
)
from farm.environment.resolver import Purpose, Resolver
from farm.model.spec import Spec
from farm.release.board import Rollout
from farm.release.install import install
from farm.release.outcome import Outcome, exit_code
from farm.store import Store


def command(
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    build: BuildOption = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--bundle", metavar="FILE", exists=True, dir_okay=False, help="From `farm bundle`."
        ),
    ] = None,
    requirements: RequireOption = None,
    requirement_files: RequirementFilesOption = None,
    refresh: RefreshFlag = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change.")] = False,
    batch: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="N boards at a time, stopping once one fails. Default with `health`: 1, 2, 4...",
        ),
    ] = None,
    prefix: PrefixOption = None,
    system_site_packages: SystemSitePackagesFlag = False,
    unvalidated: UnvalidatedFlag = False,
    wait: Annotated[int, typer.Option(metavar="SECONDS", min=0, help="Wait for a busy board.")] = 0,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    store: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Install what has passed on boards, with no internet. A failure leaves them as they were.

    Example: farm install --host orin-nx-01
    """
    catalog = Catalog.load(catalogs or ())
    devices = choose(catalog, inventory, hosts, groups, everything)
    beyond = beyond_the_build(requirements, requirement_files, system_site_packages)
    purpose: Purpose = "unvalidated" if unvalidated else "validated"
    flags = Spec(build=build, prefix=prefix, **beyond)
    resolver = Resolver(catalog, Store(store), flags, purpose, refresh)
    rollout = Rollout(resolver.store, prefix, dry_run, accept_new_keys, batch, wait, say)
    outcomes = install(devices, resolver, rollout, file)
    if exit_code(outcomes) and not dry_run:
        options = [("--inventory", inventory), ("--prefix", prefix)]
        options += [("--catalog", folder) for folder in catalogs or ()]
        _say_how_to_undo(outcomes, [f"{word}" for pair in options if pair[1] for word in pair])
    done = "would install" if dry_run else "installed"
    report(outcomes, done, "already installed", as_json, dry_run)


def _say_how_to_undo(outcomes: Sequence[Outcome], options: Sequence[str]) -> None:
    """With --from, the command is safe to repeat, and safe for a board that was not changed."""
    hosts: dict[str, list[str]] = {}
    for each in outcomes:
        if each.changed is not False and each.had and each.now and each.now.environment:
            hosts.setdefault(each.now.environment, []).append(each.host)
    for environment, names in hosts.items():
        words = ["--host", ",".join(names), "--from", environment, *options]
        err.print(f"To undo what was changed: farm rollback {shlex.join(words)}")
