"""What `push`, `pull` and the commands that look in a registry share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from farm.cli.common import err
from farm.errors import InputError
from farm.model.repository import EXAMPLE, Repository, Sharing
from farm.registry.client import Advance
from farm.registry.pull import Pulled

RepositoryArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[REPOSITORY]", help=f"Such as {EXAMPLE}. Default: the inventory's `registry`."
    ),
]


def declared_sharing(path: Path | None) -> Sharing | None:
    if not (path or Path("inventory.yaml").exists()):
        return None
    from farm.devices import inventory  # Slow to import.

    return inventory.sharing(path)


def repository_of(text: str | None, declared: Sharing | None) -> Repository:
    if text is None and declared:
        return declared.repository
    if text is None:
        fix = f"Name one, such as {EXAMPLE}, or give the inventory a `registry`."
        raise InputError("usage", "No repository was named.", fix)
    try:
        return Repository.parse(text)
    except ValueError as expected:  # The text may hold a password.
        raise InputError("usage", "REPOSITORY is not valid.", f"Write {expected}.") from None


@contextmanager
def meter(label: str, total: int) -> Iterator[Advance]:
    if not err.is_terminal:
        err.print(f"{label}: {decimal(total)}")
        yield lambda _: None
        return
    from rich import progress

    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
    with progress.Progress(
        label, *columns, progress.TimeRemainingColumn(), console=err, transient=True
    ) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))


def tell_origin(pulled: Pulled) -> None:
    err.print(f"Took build {pulled.build} from {pulled.reference}, signed by {pulled.key[:16]}.")
