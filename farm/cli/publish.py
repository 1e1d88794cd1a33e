import shlex
from typing import Annotated

import typer

from farm.catalog import Catalog
from farm.cli.common import CatalogOption, JsonFlag, StoreOption, out, print_json, print_table
from farm.environment.resolver import Resolver
from farm.errors import InputError
from farm.model.spec import Spec
from farm.paths import expand_home
from farm.release.publish import Publication, publish
from farm.store import Store


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Any web server can serve it.")],
    builds: Annotated[
        list[str] | None,
        typer.Option("--build", metavar="ID", help="Default: every validated build. Repeatable."),
    ] = None,
    unvalidated: Annotated[
        bool, typer.Option("--unvalidated", help="Also take builds that no board has passed.")
    ] = False,
    dependencies: Annotated[
        bool, typer.Option(help="Add what the wheels need, so that pip needs no other index.")
    ] = True,
    store: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write validated builds into a static package index, one for each kind of board.

    Example: farm publish /srv/www/torch
    """
    if not folder.strip():
        raise InputError("usage", "DIR is empty.", "Name a folder. A shell variable may be unset.")
    resolver = Resolver(Catalog.load(catalogs or ()), Store(store), Spec())
    done = publish(
        expand_home(folder).absolute(), resolver, builds or (), unvalidated, dependencies
    )
    (print_json if as_json else _print)(done)


def _print(done: Publication) -> None:
    root, releases = done.path, done.published
    rows = (
        (release.build, release.line, file.path.name, "new" if file.new else "unchanged")
        for release in releases
        for file in release.files
    )
    print_table(("Build", "Index", "File", ""), rows)
    for each in done.skipped:
        out.print(f"Left out {each.build}: {each.reason}.")
    for path in done.yanked:
        out.print(f"Yanked {path.name}, since its build has failed.")
    out.print(f"\nServe it:   python3 -m http.server --directory {shlex.quote(str(root))}")
    address = f"http://SERVER:8000/{releases[-1].line}/"
    out.print(f"On a board: pip install --index-url {address} --trusted-host SERVER torch")
