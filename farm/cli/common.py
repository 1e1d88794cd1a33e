"""The options and the ways of printing that commands share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Table
from rich.text import Text

from farm.errors import FarmError

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
StoreOption = Annotated[
    Path | None,
    typer.Option("--store", metavar="DIR", help="The store of builds. Default: $FARM_STORE."),
]
InventoryOption = Annotated[
    Path | None,
    typer.Option("--inventory", metavar="FILE", help="The boards. Default: ./inventory.yaml."),
]
CatalogOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--catalog",
        metavar="DIR",
        envvar="FARM_CATALOG",
        help="A folder of your own platforms and patches.",
    ),
]
HostsOption = Annotated[
    list[str] | None,
    typer.Option("--host", metavar="NAME", help="A board, `emulator` or `local`. Repeatable."),
]
GroupsOption = Annotated[
    list[str] | None, typer.Option("--group", metavar="NAME", help="Every board of a group.")
]
AllFlag = Annotated[bool, typer.Option("--all", help="Every board in the inventory.")]
JetpackOption = Annotated[
    str | None, typer.Option("--jetpack", metavar="V", help="A JetPack or L4T version.")
]
WithOption = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="WHAT",
        help="Also build a catalog name, a requirement, git+URL@REF, a folder or an sdist.",
    ),
]
PythonOption = Annotated[
    str | None, typer.Option("--python", metavar="V", help="Default: the board's own Python.")
]

MANY_ROWS = 200  # Fitting more to a terminal takes seconds.

# Markup is off because much of what is printed comes from users, logs and boards.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_json(document: object) -> None:
    print(json.dumps(to_jsonable_python(document), indent=2))


def print_table(headings: Iterable[str], rows: Iterable[Iterable[str | Text]]) -> None:
    lines: list[list[str | Text]] = [[*headings], *([*row] for row in rows)]
    if out.is_terminal and len(lines) < MANY_ROWS:
        table = Table(box=None, pad_edge=False, header_style="bold")
        for heading in lines[0]:
            table.add_column(heading, overflow="fold")
        for row in lines[1:]:
            table.add_row(*row)
        out.print(table)
        return
    # A pipe has no width to fit, and whoever reads it wants whole lines.
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, map(str, line), widths)).rstrip())


def print_fields(fields: Mapping[str, object]) -> None:
    """In two columns, leaving out the empty ones."""
    width = max(map(len, fields)) + 2
    for name, value in fields.items():
        if value:
            text = " ".join(value) if isinstance(value, tuple) else str(value)
            text = text.replace("\n", "\n" + " " * width)
            out.print(Text.assemble((name.ljust(width), "bold"), text))


def warn(message: str) -> None:
    err.print(Text.assemble(("warning: ", "bold yellow"), message))


def print_error(error: FarmError, hosts: Sequence[str] = ()) -> None:
    whose = f"{', '.join(hosts)}: " if hosts else ""
    err.print(Text.assemble(("error: ", "bold red"), whose + error.message))
    err.print(Text.assemble(("fix: ", "bold"), error.fix))
