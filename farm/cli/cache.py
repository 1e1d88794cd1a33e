from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from farm.build import cache_archive
from farm.build.cache import cache_root
from farm.cli.common import JsonFlag, out, print_json, print_table
from farm.errors import InputError


class Action(str, Enum):
    SHOW = "show"
    EXPORT = "export"
    IMPORT = "import"


def command(
    action: Annotated[Action, typer.Argument()] = Action.SHOW,
    file: Annotated[Path | None, typer.Argument(help="The tar file to write or to read.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the compiler cache, or carry it to another machine.

    Example: farm cache export objects.tar
    """
    if action is Action.SHOW:
        _show(as_json)
        return
    if file is None:
        message = f"`farm cache {action.value}` needs a file."
        raise InputError("usage", message, f"Run `farm cache {action.value} objects.tar`.")
    carry = cache_archive.export_to if action is Action.EXPORT else cache_archive.import_from
    count = carry(file)
    if as_json:
        print_json({"files": count})
    else:
        out.print(f"{action.value.capitalize()}ed {count} files.")


def _show(as_json: bool) -> None:
    sizes = cache_archive.sizes()
    if as_json:
        print_json({"folder": cache_root(), "bytes": sizes})
    else:
        out.print(f"The compiler cache is in {cache_root()}" + ("" if sizes else ", and is empty."))
        if sizes:
            print_table(
                ("platform", "size"), ((name, decimal(size)) for name, size in sizes.items())
            )
